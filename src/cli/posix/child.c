#include "cli/posix/host.h"
#include "os/posix/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CANNOT_RUN = 126, NOT_FOUND = 127, KILLED = 128 };

typedef struct inheritance {
    sigset_t mask;
    struct sigaction on_child;
    pid_t parent;
} inheritance;

static void become(char **arguments, const inheritance *from, int errors) {
    sb_child_tie_to_parent();
    sigaction(SIGCHLD, &from->on_child, NULL);
    sigprocmask(SIG_SETMASK, &from->mask, NULL);
    if (getppid() == from->parent) execvp(arguments[0], arguments);
    const int error = errno;
    _exit(write(errors, &error, sizeof error) > 0 && error == ENOENT ? NOT_FOUND : CANNOT_RUN);
}

/* A terminal signals its whole foreground group, except that a hang-up goes to the session's
 * leader alone. */
static bool has_reached(pid_t child, const siginfo_t *info) {
    const int number = info->si_signo;
    const bool is_for_group = number == SIGINT || number == SIGQUIT || number == SIGTSTP ||
                              number == SIGTTIN || number == SIGTTOU || number == SIGWINCH ||
                              (number == SIGHUP && getsid(0) != getpid());
    return info->si_pid == child ||
           (is_for_group && sb_signal_is_from_terminal(info) && getpgid(child) == getpgrp());
}

static siginfo_t arrived;

static void note_arrival(int number, siginfo_t *info, void *context) {
    (void)number, (void)context;
    arrived = *info;
}

/* Every signal is blocked but within sigsuspend, which therefore lets in one at a time. */
static void watch(int number) {
    struct sigaction action = {.sa_sigaction = note_arrival, .sa_flags = SA_SIGINFO};
    sigfillset(&action.sa_mask);
    sigaction(number, &action, NULL);
}

static void suffer(int number) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    sigprocmask(SIG_BLOCK, &only, NULL);
    watch(number);
}

/* A shell waits for us, so we stop when the program does. Not for a SIGSTOP of its own, unless that
 * answers Ctrl-Z: whoever sent it would continue only the program. */
static int supervise(pid_t child) {
    sigset_t none;
    sigemptyset(&none);
    for (int number = 1; number < NSIG; number++) watch(number);
    for (bool is_asked_to_stop = false;;) {
        /* As a container's first process we also inherit orphans. */
        int status = 0;
        for (pid_t changed; (changed = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
            if (changed != child) continue;
            if (!WIFSTOPPED(status)) return status;
            if (WSTOPSIG(status) != SIGSTOP)
                suffer(WSTOPSIG(status));
            else if (is_asked_to_stop)
                suffer(SIGTSTP);
            is_asked_to_stop = false;
        }
        arrived.si_signo = 0;
        sigsuspend(&none);
        const int number = arrived.si_signo;
        if (number == 0 || number == SIGCHLD) continue;
        is_asked_to_stop = is_asked_to_stop || number == SIGTSTP;
        if (!sb_signal_pass_queued(child, &arrived) && !has_reached(child, &arrived))
            kill(child, number);
    }
}

/* Whoever is at the other end must see the program close them. */
static void let_go_of_descriptors(void) {
    const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    sb_close_above_stderr();
}

static int64_t reaped_cpu(void) {
    struct rusage used = {0};
    getrusage(RUSAGE_CHILDREN, &used);
    return ((int64_t)used.ru_utime.tv_sec + used.ru_stime.tv_sec) * SB_SECOND +
           ((int64_t)used.ru_utime.tv_usec + used.ru_stime.tv_usec) * 1000;
}

bool sb_child_can_flush(void) {
    return sb_signal_is_flushed(SIGINT);
}

bool sb_child_path(const char *program, char out[SB_PATH_MAX]) {
    char found[SB_PATH_MAX];
    return sb_path_of_command(program, found) && sb_path_absolute(found, true, out);
}

int sb_child_run(char **arguments, void (*on_start)(void), sb_child *out) {
    *out = (sb_child){.status = CANNOT_RUN};
    sigset_t watched;
    sigfillset(&watched);
    inheritance original = {.parent = getpid()};
    sigprocmask(SIG_BLOCK, &watched, &original.mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &original.on_child);

    int errors[2];
    if (pipe(errors) != 0) return errno;
    for (int i = 0; i < 2; i++) fcntl(errors[i], F_SETFD, FD_CLOEXEC);
    const pid_t child = fork();
    if (child == 0) become(arguments, &original, errors[1]);
    int error = child < 0 ? errno : 0;
    close(errors[1]);
    if (read(errors[0], &error, sizeof error) < 0) error = errno;
    close(errors[0]);
    if (child < 0) return error;

    let_go_of_descriptors();
    out->id = child;
    if (error == 0) on_start();
    const int64_t earlier = reaped_cpu();
    const int status = supervise(child);
    out->cpu = reaped_cpu() - earlier;
    out->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    out->could_flush = sb_signal_is_flushed(out->signal);
    out->status = out->signal ? KILLED + out->signal : WEXITSTATUS(status);
    return error;
}

const char *sb_child_signal_text(const sb_child *child) {
    return strsignal(child->signal);
}

void sb_child_share_fate(const sb_child *child) {
    if (!child->signal) return;
    sb_forgo_core_dump(); /* ours would replace the program's */
    suffer(child->signal);
}
