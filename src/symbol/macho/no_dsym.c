#include "symbol/macho/dsym.h"

const char *sb_dsym_prepare(void) {
    return "stackbeat was built without libdwarf";
}

void sb_dsym_lookup(const sb_module *module, const sb_lookup_options *options, sb_batch *batch) {
    (void)module, (void)options, (void)batch;
}
