/* What /proc/self/task says about the host's threads. */
#include "base/after_fork.h"
#include "base/log.h"
#include "base/tasks.h"
#include "os/limits.h"
#include "os/linux/proc_text.h"
#include "os/linux/threads.h"
#include "os/posix/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef SYS_accept
#define SB_SYS_ACCEPT SYS_accept
#else
#define SB_SYS_ACCEPT SYS_accept4
#endif

#define TASKS "/proc/self/task"

#define MOST_CALL_FILES 32

static int held = -1;

/* Once a process is not dumpable, a thread's "syscall" can no longer be opened, but still be read.
 */
static struct call_file {
    sb_thread_id thread; /* 0: free */
    int file;
} call_files[MOST_CALL_FILES];

static struct call_file *call_file_of(sb_thread_id thread) {
    for (size_t i = 0; i < MOST_CALL_FILES; i++)
        if (call_files[i].thread == thread) return &call_files[i];
    return NULL;
}

void sb_proc_release_thread(sb_thread_id thread) {
    struct call_file *kept = call_file_of(thread);
    if (!kept || thread == 0) return;
    if (sb_thread_is_ours()) close(kept->file);
    kept->thread = 0;
}

void sb_proc_open(void) {
    memset(call_files, 0, sizeof call_files);
    held = sb_files_are_private() ? open(TASKS, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
}

void sb_proc_close(void) {
    for (size_t i = 0; i < MOST_CALL_FILES; i++) sb_proc_release_thread(call_files[i].thread);
    if (sb_thread_is_ours()) sb_file_close(held);
    held = -1;
}

SB_AFTER_FORK {
    memset(call_files, 0, sizeof call_files);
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

int64_t sb_proc_reaped_ticks(sb_thread_id thread) {
    char text[384];
    return sb_parse_stat_reaped(read_thread_file(thread, "stat", text, sizeof text));
}

bool sb_proc_thread_waits_blocking(sb_thread_id thread, int signal_number) {
    char text[4 * SB_KIB];
    return sb_parse_status_waits_blocking(read_thread_file(thread, "status", text, sizeof text),
                                          signal_number);
}

bool sb_proc_is_own_user(uid_t user) {
    char text[4 * SB_KIB];
    return sb_parse_status_user(read_thread_file(sb_thread_self(), "status", text, sizeof text)) ==
           user;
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

/* Keeps the file if there is room. Otherwise the caller closes it. */
static int open_call_file(sb_thread_id thread) {
    static bool warned;
    char path[64];
    sb_format(path, sizeof path, "%" PRId64 "/syscall", thread);
    const int file = open_in_tasks(path);
    if (file < 0 && errno == EACCES && !warned) {
        warned = true;
        sb_log(SB_LOG_WARN,
               "the process is not dumpable, as after a change of user, so the wall profile shows "
               "the waits of threads that began since then as [unsampled]");
    }
    struct call_file *room = call_file_of(0);
    if (file >= 0 && held >= 0 && room && !sb_file_is_in_the_way(file, sb_limit_on(SB_OPEN_FILES)))
        *room = (struct call_file){thread, file};
    return file;
}

/* Only the C library's mutex can be told from a condition or a queue, by what it expects. */
static bool is_wait_for_work(sb_slice call) {
    enum { OPERATION = 0x7F, CONTENDED_MUTEX = 2 };
    const int64_t number = sb_parse_syscall_number(call);
    const uint64_t operation = sb_parse_syscall_argument(call, 1) & OPERATION;
    if (number != SYS_futex) return number == SYS_accept4 || number == SB_SYS_ACCEPT;
    return operation != FUTEX_LOCK_PI &&
           (operation != FUTEX_WAIT || sb_parse_syscall_argument(call, 2) != CONTENDED_MUTEX);
}

bool sb_thread_blocked_at(sb_thread_id thread, uintptr_t *sp, uintptr_t *pc, bool *awaits_work) {
    const struct call_file *kept = call_file_of(thread);
    const int file = kept ? kept->file : open_call_file(thread);
    char text[256];
    const ssize_t size = file < 0 ? 0 : pread(file, text, sizeof text, 0);
    if (!call_file_of(thread)) sb_file_close(file);
    const sb_slice call = {text, size > 0 ? (size_t)size : 0};
    *awaits_work = is_wait_for_work(call);
    return sb_parse_syscall(call, sp, pc);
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
