/* Loads the profiler with dlopen, and then blocks every signal. It is sampled only if its import of
 * the mask function has been rewritten. Argument: the library. */
#include <dlfcn.h>
#include <signal.h>
#include <time.h>

static volatile unsigned sink;

static __attribute__((noinline)) void with_signals_blocked(void) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    for (const clock_t until = clock() + CLOCKS_PER_SEC / 4; clock() < until;)
        for (int i = 0; i < 10000; i++) sink += (unsigned)sigismember(&all, SIGINT);
    /* And some work of its own, since riscv64's lazy binder has a wrong unwind table. */
    for (const clock_t until = clock() + CLOCKS_PER_SEC / 4; clock() < until;)
        for (int i = 0; i < 100000; i++) sink++;
}

int main(int argc, char **argv) {
    if (argc != 2 || !dlopen(argv[1], RTLD_NOW)) return 2;
    with_signals_blocked();
    return 0;
}
