/* files.h: follows a runtime's perf map and jitdump as they grow. Collector only. */
#pragma once

#include "code/jit/formats.h"

/* Passes on what has been written since the last call, with the functions of `to`. */
void sb_jit_files_read(const sb_jit_reader *to);
/* On any of our threads. */
bool sb_jit_files_exist(void);
