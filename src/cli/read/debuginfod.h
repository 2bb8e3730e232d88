/* debuginfod.h: fetches debug files from the servers in DEBUGINFOD_URLS. Failures are reported. */
#pragma once

#include "base/common.h"

bool sb_debuginfod_open(void);
/* Gives the path of the file in the client's cache. */
bool sb_debuginfod_fetch(const char *build_id, const char *for_path, char out[SB_PATH_MAX]);
void sb_debuginfod_close(void);
