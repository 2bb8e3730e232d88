/* For builds without libdw: functions keep their names, and have no lines. */
#include "symbol/dwarf/dwarf.h"

#include "base/log.h"
#include "code/module_file.h"

void sb_dwarf_lookup(const sb_module *module, const sb_elf *elf, bool may_map,
                     const sb_lookup_options *options, sb_batch *batch) {
    (void)elf, (void)may_map, (void)options, (void)batch;
    sb_log(SB_LOG_INFO, "no lines for %s: %s", sb_module_path(module), sb_dwarf_prepare());
}

const char *sb_dwarf_prepare(void) {
    return "this build has no libdw";
}
