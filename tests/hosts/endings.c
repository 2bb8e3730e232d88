/* Hosts that exec or exit at awkward moments. */
#include "host.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SELF "/proc/self/exe"

BURNER(work)

/* Arguments: the route that led here, and a last one that must have arrived. */
static void reborn(void) {
    sigset_t signals;
    CHECK(sigpending(&signals) == 0 && strcmp(arguments[1], "last") == 0 && !arguments[2]);
    /* A bare call can leave a signal pending, but only one that is ignored. */
    CHECK(sigisemptyset(&signals) || strcmp(arguments[0], "bare") == 0);
    CHECK(getenv("GIVEN") && sigemptyset(&signals) == 0 &&
          sigprocmask(SIG_SETMASK, &signals, NULL) == 0);
    _exit(0);
}

static const char *route;

static void restart(int number) {
    (void)number;
    char *words[] = {SELF, "reborn", (char *)route, "last", NULL};
    char *variables[] = {"GIVEN=1", NULL};
    spin(20 * MILLISECOND);
    if (strcmp(route, "execle") == 0) execle(SELF, SELF, words[1], route, "last", NULL, variables);
    if (strcmp(route, "execve") == 0) execve(SELF, words, variables);
    if (strcmp(route, "execvpe") == 0) execvpe(SELF, words, variables);
    if (strcmp(route, "fexecve") == 0) fexecve(open(SELF, O_RDONLY | O_CLOEXEC), words, variables);
    if (strcmp(route, "bare") == 0) syscall(SYS_execve, SELF, words, variables);
    environ = variables;
    if (strcmp(route, "execl") == 0) execl(SELF, SELF, words[1], route, "last", NULL);
    if (strcmp(route, "execlp") == 0) execlp(SELF, SELF, words[1], route, "last", NULL);
    if (strcmp(route, "execv") == 0) execv(SELF, words);
    if (strcmp(route, "execvp") == 0) execvp(SELF, words);
    CHECK(!"exec failed");
}

static void restarts_from_a_handler(void) {
    struct sigaction action = {.sa_handler = restart};
    route = arguments[0];
    work(100);
    CHECK(sigfillset(&action.sa_mask) == 0 && sigaction(SIGHUP, &action, NULL) == 0);
    raise(SIGHUP);
}

static void do_nothing(int number) {
    (void)number;
}

static void restarts_with_its_own_sigprof(void) {
    sigset_t own;
    route = arguments[0];
    CHECK(signal(SIGPROF, do_nothing) != SIG_ERR && sigemptyset(&own) == 0);
    work(100);
    CHECK(sigaddset(&own, SIGPROF) == 0 && sigprocmask(SIG_BLOCK, &own, NULL) == 0);
    restart(0);
}

static void leave(int number) {
    (void)number;
    _exit(0);
}

static pthread_t flusher;

static void *interrupting_thread(void *unused) {
    CHECK(read(STDIN_FILENO, &(char){0}, 1) == 1);
    work(200);
    if (arguments[0]) exit(0);
    pthread_kill(flusher, SIGUSR1);
    for (;;) pause();
    return unused;
}

/* The test's backend does not answer the flush. */
static void exits_during_a_flush(void) {
    int (*flush)(void) = dlsym(RTLD_DEFAULT, "stackbeat_flush");
    flusher = pthread_self();
    signal(SIGUSR1, leave);
    spin(100 * MILLISECOND);
    start_thread_with(interrupting_thread, NULL);
    flush();
    for (;;) pause();
}

static void exits_without_handlers(void) {
    work(100);
    _Exit(42);
}

const scenario scenarios[] = {
    SCENARIO(exits_without_handlers),  SCENARIO(reborn),
    SCENARIO(restarts_from_a_handler), SCENARIO(restarts_with_its_own_sigprof),
    SCENARIO(exits_during_a_flush),    {NULL, NULL}};
