/* Hosts that fork, and whose children are brief, confined, corrupt or left behind. */
#include "plugin.h"
#include "stackbeat.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

BURNER(brief_work)
BURNER(child_work)
BURNER(grandchild_work)
BURNER(confined_work)

#define MAILBOX "/dev/zero (deleted)"
#define NOBODY 65534

static int number_at(int place) {
    return (int)strtol(arguments[place], NULL, 10);
}

static pid_t start_child(void (*run)(void)) {
    const pid_t child = fork();
    CHECK(child >= 0);
    if (child > 0) return child;
    run();
    exit(0);
}

/* Returns how many mappings have this in their name, and the place of the last. */
static int find_mappings(const char *name, uintptr_t range[2]) {
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(maps != NULL);
    int count = 0;
    for (char line[4200], *rest = NULL; fgets(line, sizeof line, maps);) {
        if (!strstr(line, name)) continue;
        count++;
        range[0] = (uintptr_t)strtoull(line, &rest, 16);
        range[1] = (uintptr_t)strtoull(rest + 1, NULL, 16);
    }
    CHECK(fclose(maps) == 0);
    return count;
}

static void work_and_end(void) {
    brief_work(number_at(1));
    if (strcmp(arguments[2], "_exit") == 0) _exit(0);
    if (strcmp(arguments[2], "exit") == 0) return;
    execle("/nonexistent", "true", NULL, (char *[]){NULL});
    execle("/bin/true", "true", NULL, (char *[]){NULL});
    CHECK(!"exec failed");
}

/* Arguments: how many children, the milliseconds of each, and "exit", "_exit" or "exec". */
static void brief(void) {
    for (int i = number_at(0); i > 0; i--) reap(start_child(work_and_end));
    struct rusage used;
    CHECK(getrusage(RUSAGE_CHILDREN, &used) == 0);
    fact("children", (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1000 * MILLISECOND +
                         (used.ru_utime.tv_usec + used.ru_stime.tv_usec) * 1000);
    fact("parent", read_clock(CLOCK_PROCESS_CPUTIME_ID));
}

/* Argument: its milliseconds. */
static void helps(void) {
    brief_work(number_at(0));
}

static void as_grandchild(void) {
    fact("grandchild", getpid());
    grandchild_work(100);
}

static NOINLINE void *allocate(void) {
    void *block = malloc(1 << 20);
    __asm__ volatile("" : : "r"(block) : "memory");
    return block;
}

static void do_everything(void) {
    static void *kept;
    fact("child", getpid());
    CHECK(prctl(PR_SET_NAME, "cook") == 0);
    stackbeat_label_set("dish", "soup");
    child_work(100);
    visit_plugin(arguments[0], 100 * MILLISECOND);
    kept = allocate();
    reap(start_child(as_grandchild));
    usleep(400000);
    CHECK(kept && find_mappings("libcurl", (uintptr_t[2]){0}) == 0);
}

/* Argument: a plugin. */
static void has_a_busy_child(void) {
    reap(start_child(do_everything));
}

static int parents_end[2];

static void outlive_parent(void) {
    char unused = 0;
    close(parents_end[1]);
    CHECK(read(parents_end[0], &unused, 1) == 0);
    fact("child", getpid());
    child_work(100);
}

/* Argument: "exit", "kill" or "exec". */
static void leaves_a_child(void) {
    CHECK(pipe2(parents_end, O_CLOEXEC) == 0);
    start_child(outlive_parent);
    if (strcmp(arguments[0], "kill") == 0) raise(SIGKILL);
    if (strcmp(arguments[0], "exec") == 0) execle("/bin/cat", "cat", NULL, (char *[]){NULL});
}

static void work_and_stop(void) {
    fact("child", getpid());
    child_work(100);
    CHECK(stackbeat_stop() == STACKBEAT_OK);
}

static void has_a_child_that_stops(void) {
    reap(start_child(work_and_stop));
}

static void serve_as_nobody(void) {
    CHECK(setuid(NOBODY) == 0);
    void *kept = allocate();
    fact("child", getpid());
    child_work(300);
    CHECK(getchar() == EOF);
    free(kept);
}

static void has_a_worker(void) {
    reap(start_child(serve_as_nobody));
}

static void work_after_a_stop(void) {
    CHECK(setuid(NOBODY) == 0);
    raise(SIGSTOP);
    child_work(200);
}

/* Our keeper ends and begins again for this unshare. */
static void pauses_beside_a_worker(void) {
    const pid_t child = start_child(work_after_a_stop);
    CHECK(waitpid(child, NULL, WUNTRACED) == child && unshare(CLONE_FILES) == 0);
    usleep(2500000);
    CHECK(kill(child, SIGCONT) == 0);
    reap(child);
}

static void work_long(void) {
    child_work(300);
}

static void dies_after_its_child(void) {
    reap(start_child(work_long));
    raise(SIGKILL);
}

static void die(void) {
    raise(SIGKILL);
}

/* With any argument, all its memory is locked. */
static void loses_children(void) {
    if (arguments[0]) CHECK(mlockall(MCL_FUTURE) == 0);
    for (int i = 0; i < 20; i++) CHECK(waitpid(start_child(die), NULL, 0) > 0);
    while (!arguments[0] && find_mappings(MAILBOX, (uintptr_t[2]){0}) > 0) usleep(10000);
    CHECK(find_mappings(MAILBOX, (uintptr_t[2]){0}) == 0);
}

static void load_as_nobody(void) {
    CHECK(setuid(NOBODY) == 0);
    visit_plugin(arguments[0], 100 * MILLISECOND);
}

/* Argument: a plugin. */
static void has_a_lesser_child(void) {
    reap(start_child(load_as_nobody));
}

static void see_one_mailbox(void) {
    _exit(find_mappings(MAILBOX, (uintptr_t[2]){0}) > 1);
}

static void *fork_often(void *unused) {
    for (int i = 0; i < 50; i++) reap(start_child(see_one_mailbox));
    return unused;
}

static void fork_from_threads(void) {
    CHECK(find_mappings(MAILBOX, (uintptr_t[2]){0}) == 1);
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) threads[i] = start_thread_with(fork_often, NULL);
    for (int i = 0; i < 4; i++) CHECK(pthread_join(threads[i], NULL) == 0);
}

static void has_siblings(void) {
    reap(start_child(fork_from_threads));
}

static void scribble(void) {
    uintptr_t range[2];
    CHECK(find_mappings(MAILBOX, range) == 1);
    memset((void *)range[0], 0x55, range[1] - range[0]);
    raise(SIGKILL);
}

static void has_a_corrupt_child(void) {
    CHECK(waitpid(start_child(scribble), NULL, 0) > 0);
    reap(start_child(as_grandchild));
}

static void confine(void) {
    const unsigned forbidden = strcmp(arguments[0], "rt_sigreturn") == 0 ? SYS_rt_sigreturn
                               : strcmp(arguments[0], "futex") == 0      ? SYS_futex
                                                                         : SYS_sched_getaffinity;
    struct sock_filter program[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_STMT(BPF_ALU | BPF_ADD | BPF_K, 1000),
        BPF_STMT(BPF_ST, 3),
        BPF_STMT(BPF_LDX | BPF_MEM, 3),
        BPF_STMT(BPF_LD | BPF_IMM, forbidden + 1000),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_X, 0, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    child_work(number_at(1));
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, 8) == -1 && errno == EFAULT);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                &(struct sock_fprog){sizeof program / sizeof *program, program}) == 0);
    confined_work(number_at(2));
}

/* Arguments: the call that the child's filter kills for, and its milliseconds before and after. */
static void has_a_confined_child(void) {
    reap(start_child(confine));
}

static void is_strict(void) {
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    fact("confined", 1);
    CHECK(read(STDIN_FILENO, &(char){0}, 1) < 0);
}

const scenario scenarios[] = {SCENARIO(brief),
                              SCENARIO(helps),
                              SCENARIO(has_a_busy_child),
                              SCENARIO(leaves_a_child),
                              SCENARIO(has_a_child_that_stops),
                              SCENARIO(has_a_worker),
                              SCENARIO(has_siblings),
                              SCENARIO(has_a_corrupt_child),
                              SCENARIO(has_a_confined_child),
                              SCENARIO(pauses_beside_a_worker),
                              SCENARIO(dies_after_its_child),
                              SCENARIO(loses_children),
                              SCENARIO(has_a_lesser_child),
                              SCENARIO(is_strict),
                              {NULL, NULL}};
