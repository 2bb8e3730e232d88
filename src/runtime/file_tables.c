#include "runtime/file_tables.h"

#include "base/alloc.h"
#include "symbol/lookup.h"

#define LIMIT_WHEN_SCARCE (4 * SB_MIB)

static sb_lookup_options options;

/* A lookup reads at most half of its limit. */
static void deduct(sb_module *module) {
    options.memory_limit -=
        SB_MIN(options.memory_limit, 2 * sb_frame_table_memory(module->file_tables));
}

static void supply(sb_module *module) {
    if (!module->wants_file_tables || module->file_tables_sought || module->jit_entry) return;
    module->file_tables_sought = true;
    module->file_tables = sb_lookup_tables(module, &options);
    deduct(module);
}

void sb_file_tables_supply(const sb_config *config) {
    if (!sb_modules_take_table_wishes()) return;
    options.memory_limit =
        (size_t)SB_MIN((uint64_t)config->symbol_memory,
                       sb_address_space_is_scarce() ? LIMIT_WHEN_SCARCE : SIZE_MAX);
    options.debug_directories = config->debug_directories;
    sb_modules_visit(deduct);
    sb_modules_visit(supply);
}
