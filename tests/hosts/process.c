/* Hosts that fork, exec, turn into daemons and confine themselves. */
#include "host.h"
#include "stackbeat.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NOBODY 65534

BURNER(work)
BURNER(parent_work)
BURNER(child_work)

static void forks_workers(void) {
    parent_work(300);
    uint64_t (*counter)(stackbeat_counter_id) = dlsym(RTLD_DEFAULT, "stackbeat_counter");
    const uint64_t taken = counter ? counter(STACKBEAT_SAMPLES_TAKEN) : 0;
    pid_t children[3];
    for (int i = 0; i < 3; i++) {
        children[i] = fork();
        if (children[i] != 0) continue;
        CHECK(taken == 0 || counter(STACKBEAT_SAMPLES_TAKEN) < taken);
        child_work(400);
        if (i == 0) exit(0);
        if (i == 1) _exit(0);
        quick_exit(0);
    }
    for (int i = 0; i < 3; i++) reap(children[i]);
    parent_work(300);
}

static void close_everything(int first) {
    for (int file = first; file < 1024; file++) close(file);
}

static void daemonises(void) {
    parent_work(200);
    if (fork() != 0) exit(0);
    setsid();
    if (fork() != 0) _exit(0);
    CHECK(chdir("/") == 0);
    close(STDIN_FILENO);
    close_everything(STDERR_FILENO + 1);
    CHECK(open("/dev/null", O_RDONLY) == STDIN_FILENO);
    child_work(500);
}

static void calls_daemon(void) {
    parent_work(300);
    CHECK(daemon(1, 1) == 0);
    child_work(300);
}

/* The new program keeps the pid and the settings, and must not overwrite what this one wrote. */
static void hands_over(void) {
    int (*flush)(void) = dlsym(RTLD_DEFAULT, "stackbeat_flush");
    parent_work(300);
    CHECK(!flush || flush() == 0);
    execl("/proc/self/exe", "helper", "helper", (char *)NULL);
}

static void new_pid_namespace(void) {
    parent_work(300);
    CHECK(unshare(CLONE_NEWUSER | CLONE_NEWPID) == 0);
    const pid_t child = fork();
    if (child == 0) child_work(300);
    if (child == 0) exit(0);
    reap(child);
}

static void unshares_descriptors(void) {
    int ends[2];
    char byte = 0;
    CHECK(pipe2(ends, O_NONBLOCK) == 0);
    CHECK(close_range((unsigned)ends[1], (unsigned)ends[1], CLOSE_RANGE_UNSHARE) == 0);
    work(300);
    CHECK(read(ends[0], &byte, 1) == 0);
}

static void *working_thread(void *unused) {
    work(300);
    return unused;
}

/* The profiler's threads end for each of these calls, while another of the host's is being sampled.
 */
static void pauses_us(void) {
    const pthread_t other = start_thread_with(working_thread, NULL);
    for (int i = 0; i < 10; i++) {
        parent_work(30);
        CHECK(unshare(CLONE_FILES) == 0);
    }
    pthread_join(other, NULL);
}

static void check_pristine(void) {
    sigset_t signals;
    CHECK(sigprocmask(SIG_BLOCK, NULL, &signals) == 0 && !sigismember(&signals, SIGPROF));
    CHECK(sigpending(&signals) == 0 && !sigismember(&signals, SIGPROF));
    for (int file = STDERR_FILENO + 1; file < 1024; file++) CHECK(fcntl(file, F_GETFD) < 0);
}

/* Runs without the profiler, and long enough for a surviving timer to kill it. */
static void after_exec(void) {
    check_pristine();
    spin(15 * MILLISECOND);
    _exit(0);
}

static void execs(void) {
    char *command[] = {"/proc/self/exe", "after_exec", NULL};
    char *no_environment[] = {NULL};
    close_everything(STDERR_FILENO + 1);
    sleep_undisturbed(50);
    for (int i = 0; i < 20; i++) {
        pid_t child = fork();
        if (child == 0) spin(i * MILLISECOND);
        if (child == 0) execve(command[0], command, no_environment);
        reap(child);
        CHECK(posix_spawn(&child, command[0], NULL, NULL, command, no_environment) == 0);
        reap(child);
    }
    CHECK(system("exit 3") == 3 << 8);
    work(200);
    execve(command[0], command, no_environment);
}

/* Each child is inside exec for much of the time in which the profiler starts its threads. */
static void fails_to_exec(void) {
    char *command[] = {"./not_a_program", NULL};
    const int file = open(command[0], O_WRONLY | O_CREAT | O_CLOEXEC, 0700);
    CHECK(write(file, "text", 4) == 4 && close(file) == 0);
    parent_work(300);
    for (int i = 0; i < 8; i++) {
        const pid_t child = fork();
        if (child == 0) {
            const int64_t end = read_clock(CLOCK_MONOTONIC) + 60 * MILLISECOND;
            while (read_clock(CLOCK_MONOTONIC) < end)
                CHECK(execv(command[0], command) < 0 && errno == ENOEXEC);
            child_work(100);
            exit(0);
        }
        reap(child);
    }
    CHECK(unlink(command[0]) == 0);
}

static NOINLINE void run_briefly(int kind) {
    char *command[] = {"/bin/true", NULL};
    /* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    const pid_t child = kind % 2 ? fork() : vfork();
    if (child == 0 && kind % 5) execve(command[0], command, command + 1);
    if (child == 0) _exit(0);
    reap(child);
}

static void forks_only_to_exec(void) {
    for (int i = 0; i < 50; i++) run_briefly(i);
    work(300);
}

/* The helper inherits the preload and the settings. */
static void helper(void) {
    child_work(300);
}

static void runs_helper(void) {
    pid_t child = 0;
    CHECK(posix_spawn(&child, "/proc/self/exe", NULL, NULL, (char *[]){"helper", "helper", NULL},
                      environ) == 0);
    reap(child);
    parent_work(300);
}

static void reuses_descriptors(void) {
    for (int round = 0; round < 30; round++) {
        close_everything(STDERR_FILENO + 1);
        for (int file = STDERR_FILENO + 1; file < 40; file++)
            CHECK(open("data", O_RDWR | O_CREAT, 0600) == file);
        work(20);
    }
    struct stat status;
    CHECK(stat("data", &status) == 0 && status.st_size == 0);
    for (int file = STDERR_FILENO + 1; file < 40; file++) CHECK(lseek(file, 0, SEEK_CUR) == 0);
}

static void reuses_stderr(void) {
    close(STDERR_FILENO);
    CHECK(open("data", O_RDWR | O_CREAT, 0600) == STDERR_FILENO);
    work(500);
}

static void changes_directory(void) {
    CHECK(mkdir("elsewhere", 0755) == 0 && chdir("elsewhere") == 0);
    work(300);
}

static void enters_jail(void) {
    CHECK(mkdir("jail", 0755) == 0 && chroot("jail") == 0 && chdir("/") == 0);
    CHECK(setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    work(400);
}

static void keeps_capabilities(void) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[2];
    parent_work(300);
    CHECK(prctl(PR_SET_KEEPCAPS, 1) == 0 && setuid(NOBODY) == 0);
    CHECK(syscall(SYS_capget, &header, sets) == 0);
    sets[0].effective = sets[0].permitted;
    CHECK(syscall(SYS_capset, &header, sets) == 0 && setgid(NOBODY) == 0);
    work(300);
}

static void new_user_namespace(void) {
    parent_work(300);
    CHECK(unshare(CLONE_NEWUSER) == 0);
    work(300);
}

static void deletes_itself(void) {
    CHECK(unlink(arguments[0]) == 0);
    const int replacement = open(arguments[0], O_WRONLY | O_CREAT, 0755);
    CHECK(write(replacement, "#!/bin/sh\n", 10) == 10);
    work(300);
}

static void no_descriptors_left(void) {
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 1024}) == 0);
    work(500);
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){1024, 1024}) == 0);
    work(200);
}

static void no_disk_left(void) {
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){64, 64}) == 0);
    work(500);
}

static void exits_with_42(void) {
    work(300);
    exit(42);
}

const scenario scenarios[] = {
    SCENARIO(forks_workers),      SCENARIO(daemonises),         SCENARIO(calls_daemon),
    SCENARIO(hands_over),         SCENARIO(new_pid_namespace),  SCENARIO(unshares_descriptors),
    SCENARIO(pauses_us),          SCENARIO(after_exec),         SCENARIO(execs),
    SCENARIO(fails_to_exec),      SCENARIO(forks_only_to_exec), SCENARIO(helper),
    SCENARIO(runs_helper),        SCENARIO(reuses_descriptors), SCENARIO(reuses_stderr),
    SCENARIO(changes_directory),  SCENARIO(enters_jail),        SCENARIO(keeps_capabilities),
    SCENARIO(new_user_namespace), SCENARIO(deletes_itself),     SCENARIO(no_descriptors_left),
    SCENARIO(no_disk_left),       SCENARIO(exits_with_42),      {NULL, NULL}};
