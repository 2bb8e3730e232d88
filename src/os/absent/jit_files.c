/* Runtimes write these files only on Linux. */
#include "os/jit_files.h"

const char *sb_file_open_own(const char *path, sb_file *out) {
    (void)path;
    *out = SB_NO_FILE;
    return "";
}

void sb_mapped_files_visit(sb_mapping_visitor *visit, void *context) {
    (void)visit, (void)context;
}
