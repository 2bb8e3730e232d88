/* os/kept_file.h: files that stay open and locked, and are changed in place. An int result is 0 or
 * an error number. Only Linux has them. */
#pragma once

#include "os/file.h"

/* Opens a regular file for reading and writing, and takes its lock. A new one has mode 0600. EAGAIN
 * if another process has the lock, or has deleted the file. */
int sb_kept_file_open(const sb_directory *directory, const char *name, bool is_new, sb_file *out);
/* One thread at a time. */
int sb_kept_file_write(sb_file file, uint64_t offset, const void *data, size_t size);

bool sb_file_has_name(sb_file file);    /* it has not been deleted */
int64_t sb_file_modified(sb_file file); /* Unix time; 0 if unknown */

/* Whether only we or root can have written it. */
bool sb_file_is_trusted(sb_file file);
/* Opens such a file for reading. The path may be a less privileged process's word, so nothing else
 * is opened even for a moment. EPERM for a file that is not trusted. */
int sb_file_open_trusted(const char *path, sb_file *out);
/* Whether it is trusted, and no writer can have given up privileges that we have: we are not root.
 */
bool sb_file_is_from_equal(sb_file file);
