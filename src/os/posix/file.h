/* posix/file.h: what the POSIX file code shares beyond os/file.h. */
#pragma once

#include "os/file.h"

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

/* sb_file_open, relative to a directory's descriptor and with further open flags. */
int sb_file_open_at(int directory, const char *path, int flags, sb_file *out);

/* After a chroot, where our paths mean something else. */
void sb_directories_stop_creating(void);

/* Visits every name in the directory at `path`, which is relative to `directory`. 0 or an error
 * number. */
int sb_list_names(int directory, const char *path, void (*visit)(void *context, const char *name),
                  void *context);

/* The file that a shell would run for this word. */
bool sb_path_of_command(const char *program, char out[SB_PATH_MAX]);
