#include "runtime/file_tables.h"

#include "symbol/lookup.h"

static sb_lookup_options options;

static void supply(sb_module *module) {
    if (!module->wants_file_tables || module->file_tables_sought || module->jit_entry) return;
    module->file_tables_sought = true;
    module->file_tables = sb_lookup_tables(module, &options);
}

void sb_file_tables_supply(const sb_config *config) {
    if (!sb_modules_take_table_wishes()) return;
    options.memory_limit = (size_t)SB_MIN((uint64_t)config->symbol_memory, SIZE_MAX);
    options.debug_directories = config->debug_directories;
    sb_modules_visit(supply);
}
