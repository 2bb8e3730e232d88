/* processes.h: the processes that listen, as /proc shows them, and the way to their local sockets.
 */
#pragma once

#include "os/file.h"

bool sb_process_exists(int64_t id);
/* Whether it has a thread of this name. */
bool sb_process_has_thread(int64_t id, const char *name);
int64_t sb_process_parent(int64_t id); /* or 0 */
/* As it knows itself, in its container. */
int64_t sb_process_own_id(int64_t id);
/* The first line of one of its files, with blanks for NULs; "" if that cannot be read. */
void sb_process_line(int64_t id, const char *file, char *out, size_t capacity);
void sb_processes_visit(void (*visit)(void *context, int64_t id), void *context);

/* Enters its container if need be, in a process of its own. Checks that the socket is that
 * process's. 0 or an error number, which is ENOENT if it has none. */
int sb_process_connect(int64_t id, sb_file *out);
