/* os/jit_files.h: the files in which a runtime tells profilers of its code. */
#pragma once

#include "os/file.h"
#include "os/images.h"

/* Opens a file in a directory that anyone may write to, if this process can have written it. Gives
 * NULL, "" if there is no such file, or else why it is refused. */
const char *sb_file_open_own(const char *path, sb_file *out);

typedef void sb_mapping_visitor(void *context, const sb_segment *place, const char *path);
/* Every mapping of a file. */
void sb_mapped_files_visit(sb_mapping_visitor *visit, void *context);
