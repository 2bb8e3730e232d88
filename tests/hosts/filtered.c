/* Hosts under a seccomp filter. System calls are given by number, as the last arguments. */
#include "plugin.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

BURNER(work)

enum { THIS_THREAD = 0, EVERY_THREAD = SECCOMP_FILTER_FLAG_TSYNC };

static void install_filter(unsigned scope, unsigned when_listed, unsigned otherwise,
                           char **numbers) {
    struct sock_filter program[1024] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    unsigned short length = 1;
    for (; *numbers; numbers++) {
        const unsigned number = (unsigned)strtoul(*numbers, NULL, 10);
        program[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1);
        program[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, when_listed);
    }
    program[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, otherwise);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, scope,
                  &(struct sock_fprog){length, program}) == 0);
}

/* Arguments: a system call, then a program to run with that call refused. */
static void refusing(void) {
    install_filter(EVERY_THREAD, SECCOMP_RET_ERRNO | ENOSYS, SECCOMP_RET_ALLOW,
                   (char *[]){arguments[0], NULL});
    execv(arguments[1], arguments + 1);
    CHECK(!"exec failed");
}

/* Arguments: the system calls to allow, then "--" and a program to run with all others fatal. */
static void allowing(void) {
    char **program = arguments;
    while (strcmp(*program, "--") != 0) program++;
    *program++ = NULL;
    install_filter(EVERY_THREAD, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS, arguments);
    execv(program[0], program);
    CHECK(!"exec failed");
}

static void *working_thread(void *unused) {
    work(300);
    return unused;
}

static void whole_process(void) {
    install_filter(EVERY_THREAD, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS, arguments);
    run_thread(working_thread);
    if (getenv("HOST_UNSHARES")) CHECK(unshare(CLONE_VM) == 0);
    work(300);
    if (!getenv("HOST_FORKS")) return;
    for (int i = 0; i < 20; i++) {
        const pid_t child = fork();
        if (child == 0) _exit(visit_plugin(getenv("HOST_FORKS"), (i ? 3 : 100) * MILLISECOND) < 0);
        reap(child);
    }
}

/* The rest take a plugin, and then all that their threads may call. Those threads never end. */

static void confine_thread(void) {
    install_filter(THIS_THREAD, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS, arguments + 1);
}

static NOINLINE int64_t compute_confined(int64_t unused) {
    confine_thread();
    for (volatile bool goes_on = true; goes_on;) continue;
    return unused;
}

static NOINLINE void *on_own_stack(void *unused) {
    compute_confined(0);
    __asm__ volatile("");
    return unused;
}

static NOINLINE void on_a_fiber(void) {
    compute_confined(0);
    __asm__ volatile("");
}

static void *enter_fiber(void *unused) {
    static char stack[64 * 1024];
    static ucontext_t fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&fiber, on_a_fiber, 0);
    setcontext(&fiber);
    return unused;
}

static void *enter_plugin(void *unused) {
    (*(plugin_entry_point *)dlsym(dlopen(arguments[0], RTLD_NOW), "plugin_entry"))(compute_confined,
                                                                                   0);
    return unused;
}

static int64_t cpu_of(pthread_t thread) {
    clockid_t clock = 0;
    CHECK(pthread_getcpuclockid(thread, &clock) == 0);
    return read_clock(clock);
}

/* Sends the thread this signal, if it is not 0, until it has used enough CPU time. */
static void watch(pthread_t thread, int number) {
    for (; cpu_of(thread) < 250 * MILLISECOND; usleep(5000))
        CHECK(pthread_kill(thread, number) == 0);
}

static void run_in_every_place(int number) {
    const pthread_t threads[] = {start_thread_with(on_own_stack, NULL),
                                 start_thread_with(enter_fiber, NULL),
                                 start_thread_with(enter_plugin, NULL)};
    for (int i = 0; i < 3; i++) watch(threads[i], number);
}

static void sampled_threads(void) {
    run_in_every_place(0);
}

static atomic_int own_signals;

static void count_signal(int number) {
    own_signals += number == SIGPROF;
}

static void signalled_threads(void) {
    struct sigaction own = {.sa_handler = count_signal};
    sigfillset(&own.sa_mask);
    CHECK(sigaction(SIGPROF, &own, NULL) == 0);
    run_in_every_place(SIGPROF);
    CHECK(own_signals > 0);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *allocate_and_wait(void *unused) {
    void *volatile block = malloc(1000);
    free(block); /* The allocator now needs nothing more from the kernel. */
    confine_thread();
    for (volatile bool goes_on = true; goes_on;) {
        pthread_mutex_lock(&lock);
        block = malloc(1000);
        free(block);
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

static void hooked_thread(void) {
    const pthread_t thread = start_thread_with(allocate_and_wait, NULL);
    for (; cpu_of(thread) < 200 * MILLISECOND; usleep(2000)) {
        pthread_mutex_lock(&lock);
        usleep(2000);
        pthread_mutex_unlock(&lock);
    }
    pthread_mutex_lock(&lock);
}

const scenario scenarios[] = {SCENARIO(refusing),
                              SCENARIO(allowing),
                              SCENARIO(whole_process),
                              SCENARIO(sampled_threads),
                              SCENARIO(signalled_threads),
                              SCENARIO(hooked_thread),
                              {NULL, NULL}};
