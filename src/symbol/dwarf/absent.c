/* For builds without libdw: functions keep their names, and have no lines. */
#include "symbol/dwarf/dwarf.h"

#include "base/log.h"
#include "code/module_file.h"

void sb_dwarf_lookup(const sb_dwarf_source *source, const sb_lookup_options *options,
                     sb_batch *batch) {
    (void)source, (void)options, (void)batch;
}

const char *sb_dwarf_prepare(void) {
    return "this build has no libdw";
}
