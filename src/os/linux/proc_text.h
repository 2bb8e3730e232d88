/* proc_text.h: parsers for the text of /proc files. They do no I/O. */
#pragma once

#include "base/text.h"
#include "os/images.h"
#include "os/process.h"

char sb_parse_stat_state(sb_slice stat);    /* 0 if malformed */
int64_t sb_parse_stat_start(sb_slice stat); /* in clock ticks since boot; -1 if malformed */
int64_t sb_parse_stat_parent(sb_slice stat);
int64_t sb_parse_stat_reaped(sb_slice stat); /* the CPU time of children, in clock ticks */
/* False unless the thread is blocked. */
bool sb_parse_syscall(sb_slice text, uintptr_t *sp, uintptr_t *pc);
int64_t sb_parse_syscall_number(sb_slice text); /* -1 unless it is in one */
uint64_t sb_parse_syscall_argument(sb_slice text, size_t index);
int64_t sb_parse_schedstat_queue_time(sb_slice text); /* -1 if malformed */
bool sb_parse_status_seccomp(sb_slice status);
/* Whether the thread is asleep with this signal blocked. */
bool sb_parse_status_waits_blocking(sb_slice status, int signal_number);
bool sb_parse_maps_path(sb_slice maps, uintptr_t address, char out[SB_PATH_MAX]);
/* Takes the next mapping of a file off the front. */
bool sb_parse_maps_next(sb_slice *maps, sb_segment *place, char path[SB_PATH_MAX]);
int64_t sb_parse_status_user(sb_slice status); /* the effective one; -1 if malformed */
bool sb_parse_cgroup_container(sb_slice cgroup, char out[SB_CONTAINER_ID_SIZE]);
bool sb_parse_mountinfo_container(sb_slice mountinfo, char out[SB_CONTAINER_ID_SIZE]);
/* Removes the mark that the kernel appends to the name of an unlinked file. */
void sb_strip_deleted_mark(char *path);
