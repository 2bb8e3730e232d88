#include "code/module.h"

#include "base/text.h"

static atomic_bool are_tables_wanted, has_hotspot;

void sb_module_init(sb_module *module, const sb_image *image) {
    static _Atomic uint64_t serials;
    module->image = *image;
    module->tables = image->tables;
    module->serial = ++serials;
    module->file = SB_NO_FILE;
    if (!module->is_foreign && image->path && sb_ends_with(image->path, "/libjvm.so"))
        has_hotspot = true;
    if (!image->tables.index && !image->tables.native) sb_module_want_file_tables(module);
}

void sb_module_want_file_tables(const sb_module *module) {
    if (module->wants_file_tables) return;
    ((sb_module *)(uintptr_t)module)->wants_file_tables = true;
    are_tables_wanted = true;
}

bool sb_modules_take_table_wishes(void) {
    return are_tables_wanted && atomic_exchange(&are_tables_wanted, false);
}

bool sb_modules_include_hotspot(void) {
    return has_hotspot;
}
