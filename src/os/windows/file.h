/* file.h: what the Windows file code shares beyond os/file.h. */
#pragma once

#include "os/windows/win32.h"

/* sb_file_open, with flags for CreateFileW. */
int sb_file_open_with(const char *path, DWORD flags, sb_file *out);
