/* Hosts that wait, block signals, or use the sampling signal themselves. */
#include "host.h"

#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

BURNER(work)
BURNER(hidden_work)

static void *working_thread(void *unused) {
    work(500);
    return unused;
}

static void never_retries(void) {
    const pthread_t busy = start_thread_with(working_thread, NULL);
    const int poller = epoll_create1(0);
    struct epoll_event event;
    for (int i = 0; i < 150; i++) {
        spin(MILLISECOND);
        sleep_undisturbed(1);
        CHECK(epoll_wait(poller, &event, 1, 1) == 0);
        CHECK(select(0, NULL, NULL, NULL, &(struct timeval){0, 500}) == 0);
        CHECK(usleep(500) == 0);
    }
    pthread_join(busy, NULL);
}

static atomic_bool forking = true;

static void *fork_children(void *unused) {
    for (int i = 0; i < 3000; i++) {
        const pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
        if (child == 0) syscall(SYS_exit, 0);
        while (waitpid(child, NULL, WNOHANG) == 0) spin(1);
    }
    forking = false;
    return unused;
}

/* SIGCHLD is ignored, and wakes nobody, unless its thread happens to be blocking it. */
static void ignores_its_children(void) {
    const int poller = epoll_create1(0);
    const pthread_t forker = start_thread_with(fork_children, NULL);
    for (struct epoll_event event; forking;) CHECK(epoll_wait(poller, &event, 1, 50) == 0);
    pthread_join(forker, NULL);
}

static void watch_errno(void) {
    volatile int *error = &errno;
    for (int round = 0; round < 200; round++) {
        *error = EILSEQ;
        spin(MILLISECOND);
        CHECK(*error == EILSEQ);
    }
}

/* On a fiber the handler has to probe the stack, by a call that fails where the word is not zero.
 */
static void keeps_errno(void) {
    static char stack[64 * 1024];
    static ucontext_t caller, fiber;
    watch_errno();
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = memset(stack, 1, sizeof stack), .ss_size = sizeof stack};
    fiber.uc_link = &caller;
    makecontext(&fiber, watch_errno, 0);
    CHECK(swapcontext(&caller, &fiber) == 0);
}

static sigset_t everything(void) {
    sigset_t all;
    sigfillset(&all);
    return all;
}

static void *sees_inherited_mask(void *unused) {
    sigset_t mask;
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0 && sigismember(&mask, SIGPROF));
    return working_thread(unused);
}

/* Our threads must not take the signal either, or the default action would end the process. */
static void blocks_everything(void) {
    const sigset_t all = everything();
    CHECK(pthread_sigmask(SIG_SETMASK, &all, NULL) == 0);
    run_thread(sees_inherited_mask);
    hidden_work(500);
    kill(getpid(), SIGTERM);
    sleep_undisturbed(50);
    CHECK(sigwaitinfo(&all, NULL) == SIGTERM);
    kill(getpid(), SIGPROF);
    CHECK(sigwaitinfo(&all, NULL) == SIGPROF);
}

static void *blocks_by_system_call(void *unused) {
    const sigset_t all = everything();
    pthread_setname_np(pthread_self(), "blocker");
    CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, 8) == 0);
    hidden_work(500);
    if (arguments[0]) CHECK(syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &all, NULL, 8) == 0);
    return unused;
}

static void blocks_unseen(void) {
    run_thread(blocks_by_system_call);
    work(500);
}

static atomic_int own_signals;

static void count_signal(int number, siginfo_t *info, void *context) {
    CHECK(number == SIGPROF && info->si_code != SI_TIMER && context);
    own_signals++;
}

static void uses_sigprof(void) {
    struct sigaction seen;
    const struct sigaction own = {.sa_sigaction = count_signal, .sa_flags = SA_SIGINFO};
    CHECK(sigaction(SIGPROF, &own, &seen) == 0 && seen.sa_handler == SIG_DFL);
    CHECK(sigaction(SIGPROF, NULL, &seen) == 0 && seen.sa_sigaction == count_signal);
    work(300);
    CHECK(own_signals == 0);
    raise(SIGPROF);
    CHECK(own_signals == 1);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 50000}, {0, 50000}}, NULL);
    work((int)(500 * MILLISECOND / burner_unit));
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
    CHECK(own_signals > 2);
}

static void jumps_out_of_a_mask(void) {
    static sigjmp_buf place;
    sigset_t mask = everything();
    if (sigsetjmp(place, 1) == 0) {
        sigprocmask(SIG_BLOCK, &mask, NULL);
        siglongjmp(place, 1);
    }
    sigaction(SIGPROF, &(struct sigaction){.sa_sigaction = count_signal, .sa_flags = SA_SIGINFO},
              NULL);
    raise(SIGPROF);
    CHECK(own_signals == 1);
    CHECK(sigprocmask(SIG_BLOCK, NULL, &mask) == 0 && !sigismember(&mask, SIGPROF));
    work(300);
}

static void use_much_stack(int number) {
    volatile char frame[600 * 1024];
    for (size_t i = 0; i < sizeof frame; i += 512) frame[i] = (char)number;
}

static void has_a_hungry_handler(void) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = use_much_stack, .sa_flags = SA_ONSTACK},
              NULL);
    raise(SIGUSR1);
}

/* Obsolete, and so not declared without a warning. */
void (*old_sigset(int number, void (*handler)(int)))(int) __asm__("sigset");

static void resets_every_signal(void) {
    CHECK(old_sigset(SIGPROF, SIG_DFL) == SIG_DFL && sysv_signal(SIGPROF, SIG_DFL) == SIG_DFL);
    for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
    work(300);
    signal(SIGPROF, SIG_IGN);
    raise(SIGPROF);
    work(300);
}

/* As a runtime that makes its own system calls would: copies another signal's action over ours. */
static void displaces_handler_unseen(void) {
    uint64_t action[4];
    signal(SIGUSR1, (void (*)(int))(void (*)(void))getpid);
    CHECK(syscall(SYS_rt_sigaction, SIGUSR1, NULL, action, 8) == 0);
    CHECK(syscall(SYS_rt_sigaction, SIGPROF, action, NULL, 8) == 0);
    work(600);
}

static void dies_of_sigprof(void) {
    work(100);
    raise(SIGPROF);
}

static void dies_of_sigterm(void) {
    work(500);
    sleep_undisturbed(1500);
    raise(SIGTERM);
}

static void expect_default(int number) {
    struct sigaction found;
    CHECK(sigaction(number, NULL, &found) == 0 && found.sa_handler == SIG_DFL);
    CHECK(signal(number, SIG_IGN) == SIG_DFL && signal(number, SIG_DFL) == SIG_IGN);
}

static void waits_to_be_killed(void) {
    expect_default(SIGTERM);
    work(300);
    for (;;) pause();
}

/* Counts SIGINT until SIGUSR2. */
static void counts_signals(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGUSR2);
    CHECK(sigprocmask(SIG_BLOCK, &set, NULL) == 0);
    fact("ready", getppid());
    int total = 0;
    for (; sigwaitinfo(&set, NULL) == SIGINT; total++) fact("signals", 1);
    fact("total", total);
}

static volatile sig_atomic_t urgent_count;

static void count_urgent(int number) {
    (void)number;
    urgent_count++;
}

/* As Go does, to interrupt a thread. A signal that merged with one of perf's would be lost. */
static void uses_sigurg(void) {
    work(100);
    CHECK(signal(SIGURG, count_urgent) == SIG_DFL);
    sigset_t urgent;
    CHECK(sigemptyset(&urgent) == 0 && sigaddset(&urgent, SIGURG) == 0);
    for (int round = 1; round <= 20; round++) {
        CHECK(pthread_sigmask(SIG_BLOCK, &urgent, NULL) == 0);
        spin(2 * MILLISECOND);
        CHECK(raise(SIGURG) == 0 && pthread_sigmask(SIG_UNBLOCK, &urgent, NULL) == 0);
        CHECK(urgent_count == round);
    }
    work(300);
}

const scenario scenarios[] = {SCENARIO(uses_sigurg),
                              SCENARIO(waits_to_be_killed),
                              SCENARIO(counts_signals),
                              SCENARIO(never_retries),
                              SCENARIO(ignores_its_children),
                              SCENARIO(keeps_errno),
                              SCENARIO(jumps_out_of_a_mask),
                              SCENARIO(has_a_hungry_handler),
                              SCENARIO(blocks_everything),
                              SCENARIO(blocks_unseen),
                              SCENARIO(uses_sigprof),
                              SCENARIO(resets_every_signal),
                              SCENARIO(displaces_handler_unseen),
                              SCENARIO(dies_of_sigprof),
                              SCENARIO(dies_of_sigterm),
                              {NULL, NULL}};
