#include "code/module.h"

void sb_module_init(sb_module *module, const sb_image *image) {
    static _Atomic uint64_t serials;
    module->image = *image;
    module->tables = image->tables;
    module->serial = ++serials;
    module->file = SB_NO_FILE;
}
