/* What /proc/self/task says about the host's threads. */
#include "base/after_fork.h"
#include "base/tasks.h"
#include "os/linux/proc_text.h"
#include "os/linux/threads.h"
#include "os/posix/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define TASKS "/proc/self/task"

static int held = -1;

void sb_proc_open(void) {
    held = sb_files_are_private() ? open(TASKS, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
}

void sb_proc_close(void) {
    if (sb_thread_is_ours()) sb_file_close(held);
    held = -1;
}

SB_AFTER_FORK {
    held = -1;
}

static int open_in_tasks(const char *name) {
    if (held >= 0) return openat(held, name, O_RDONLY | O_CLOEXEC);
    char path[96];
    sb_format(path, sizeof path, TASKS "/%s", name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static sb_slice read_thread_file(sb_thread_id thread, const char *name, char *out,
                                 size_t capacity) {
    char path[64];
    sb_format(path, sizeof path, "%" PRId64 "/%s", thread, name);
    int file = open_in_tasks(path);
    ssize_t size = file < 0 ? 0 : read(file, out, capacity);
    sb_file_close(file);
    return (sb_slice){out, size > 0 ? (size_t)size : 0};
}

typedef void thread_visitor(sb_thread_id thread);

static void visit_if_thread(void *visit, const char *name) {
    if (sb_is_digit(name[0])) (*(thread_visitor **)visit)(strtol(name, NULL, 10));
}

bool sb_proc_list_threads(thread_visitor *visit) {
    return sb_list_names(held >= 0 ? held : AT_FDCWD, held >= 0 ? "." : TASKS, visit_if_thread,
                         &visit) == 0;
}

unsigned sb_proc_thread_count(void) {
    struct stat status;
    if ((held >= 0 ? fstat(held, &status) : stat(TASKS, &status)) != 0) return 0;
    return status.st_nlink > 2 ? (unsigned)status.st_nlink - 2 : 0;
}

char sb_proc_thread_state(sb_thread_id thread) {
    char text[128];
    return sb_parse_stat_state(read_thread_file(thread, "stat", text, sizeof text));
}

bool sb_proc_thread_waits_blocking(sb_thread_id thread, int signal_number) {
    char text[4 * SB_KIB];
    return sb_parse_status_waits_blocking(read_thread_file(thread, "status", text, sizeof text),
                                          signal_number);
}

bool sb_proc_has_seccomp_filter(sb_thread_id thread) {
    char text[4 * SB_KIB];
    return sb_parse_status_seccomp(read_thread_file(thread, "status", text, sizeof text));
}

bool sb_proc_is_surely_unfiltered(sb_thread_id thread) {
    char text[4 * SB_KIB];
    const sb_slice status = read_thread_file(thread, "status", text, sizeof text);
    return status.length > 0 && !sb_parse_status_seccomp(status);
}

bool sb_thread_blocked_at(sb_thread_id thread, uintptr_t *sp, uintptr_t *pc) {
    char text[256];
    return sb_parse_syscall(read_thread_file(thread, "syscall", text, sizeof text), sp, pc);
}

int64_t sb_thread_blocking_call(sb_thread_id thread) {
    char text[256];
    return sb_parse_syscall_number(read_thread_file(thread, "syscall", text, sizeof text));
}

int64_t sb_thread_queue_time(sb_thread_id thread) {
    char text[96];
    const int64_t time =
        sb_parse_schedstat_queue_time(read_thread_file(thread, "schedstat", text, sizeof text));
    return SB_MAX(time, 0);
}

void sb_thread_name(sb_thread_id thread, char name[SB_THREAD_NAME_SIZE]) {
    char text[SB_THREAD_NAME_SIZE];
    size_t length = read_thread_file(thread, "comm", text, sizeof text).length;
    if (length == 0) return;
    memset(name, 0, SB_THREAD_NAME_SIZE);
    memcpy(name, text, length - 1); /* without the line end */
}
