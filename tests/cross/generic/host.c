/* Programs that try the generic backend, and the handler that it shares with the BSDs. Runs the
 * scenario named by its argument, and prints what it measured as "fact NAME VALUE". */
#include "stackbeat.h"
#include "system.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

static volatile unsigned sink;

static void fact(const char *name, int64_t value) {
    printf("fact %s %" PRId64 "\n", name, value);
    fflush(stdout);
}

static void require(bool holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "failed: %s (%s)\n", what, stackbeat_last_error());
    exit(EXIT_FAILURE);
}

static NOINLINE int64_t spin(int milliseconds) {
    const int64_t start = thread_cpu();
    while (thread_cpu() - start < milliseconds * MILLISECOND)
        for (int i = 0; i < 20000; i++) sink = sink * 31 + 7;
    return thread_cpu() - start;
}

#define BURNER(name)                                                                               \
    static NOINLINE void name(void) {                                                              \
        fact(#name, spin(300));                                                                    \
        sink++;                                                                                    \
    }

BURNER(seen)
BURNER(unseen)

static void run_thread(void (*run)(void)) {
    thread worker = {run, 0};
    start_thread(&worker);
    join_thread(&worker);
}

static void start(void) {
    stackbeat_configure("output", "cpu.pb.gz");
    require(stackbeat_start() == STACKBEAT_OK, "start");
}

static void stop(void) {
    require(stackbeat_stop() == STACKBEAT_OK, "stop");
}

static void mask_signals(int how) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(how, &all, NULL);
}

static void spin_until_pending(int number) {
    sigset_t pending;
    mask_signals(SIG_BLOCK);
    do spin(10);
    while (sigpending(&pending) == 0 && !sigismember(&pending, number));
}

static pthread_barrier_t meeting;

static void register_early(void) {
    require(stackbeat_thread_register() == STACKBEAT_OK, "register");
    require(stackbeat_thread_register() == STACKBEAT_OK, "register again");
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    seen();
}

/* The unregistered thread gets the pthread_t that the registered one has just given up. */
static void registration(void) {
    thread early = {register_early, 0};
    pthread_barrier_init(&meeting, NULL, 2);
    start_thread(&early);
    pthread_barrier_wait(&meeting);
    start();
    stop();
    start();
    pthread_barrier_wait(&meeting);
    join_thread(&early);
    thread stranger = {unseen, 0};
    start_thread(&stranger);
    join_thread(&stranger);
    fact("handle_reused", stranger.handle == early.handle);
}

static void register_and_work(void) {
    stackbeat_thread_register();
    seen();
}

static void block_and_end(void) {
    stackbeat_thread_register();
    mask_signals(SIG_BLOCK);
    unseen();
}

/* The second thread inherits the id of one that ended with our signal pending. */
static void blocks_signal(void) {
    run_thread(block_and_end);
    fact("missed", (int64_t)stackbeat_counter(STACKBEAT_SAMPLES_MISSED));
    run_thread(register_and_work);
}

static void wait_at_meeting(void) {
    stackbeat_thread_register();
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
}

static void fork_and_work(void) {
    stackbeat_thread_register();
    const pid_t child = fork();
    if (child == 0) {
        if (getenv("START_IN_CHILD")) run_thread(start);
        seen();
        run_thread(register_and_work);
        exit(EXIT_SUCCESS);
    }
    int status = -1;
    require(waitpid(child, &status, 0) == child && status == 0, "the child's exit");
}

static void forks(void) {
    thread bystander = {wait_at_meeting, 0};
    pthread_barrier_init(&meeting, NULL, 2);
    start_thread(&bystander);
    pthread_barrier_wait(&meeting);
    run_thread(fork_and_work);
    pthread_barrier_wait(&meeting);
    join_thread(&bystander);
}

static void execs(void) {
    spin_until_pending(getenv("STACKBEAT_SIGNAL") ? SIGUSR1 : SIGURG);
    execle("/proc/self/exe", "host", "unblocks", NULL, (char *[]){NULL});
    require(false, "exec");
}

static void unblocks(void) {
    mask_signals(SIG_UNBLOCK);
    fact("survived", 1);
}

static void signal_after_stop(void) {
    spin_until_pending(SIGUSR1);
    stop();
    unblocks();
    raise(SIGUSR1);
}

static atomic_int received;
static struct sigaction predecessor;

static void count_signal(int number, siginfo_t *info, void *context) {
    received++;
    if (predecessor.sa_flags & SA_SIGINFO) predecessor.sa_sigaction(number, info, context);
}

static void handle(int number, struct sigaction *previous) {
    const struct sigaction action = {.sa_sigaction = count_signal, .sa_flags = SA_SIGINFO};
    sigaction(number, &action, previous);
}

static NOINLINE void exchange_signals(int number, bool to_thread) {
    const int64_t began = thread_cpu();
    for (int sent = 1; sent <= 150; sent++) {
        require((to_thread ? raise(number) : kill(getpid(), number)) == 0, "send");
        /* If it was taken for ours, it arrives when ours does. */
        for (int i = 0; i < 1000 && (i == 0 || received < sent); i++) spin(2);
        require(received == sent, "each of the program's signals arrives, and no other");
    }
    fact("exchange_signals", thread_cpu() - began);
}

static void keeps_own_signal(void) {
    handle(SIGURG, NULL);
    start();
    exchange_signals(SIGURG, true);
}

static void shares_default_signal(void) {
    handle(SIGURG, NULL);
    handle(SIGWINCH, NULL);
    start();
    exchange_signals(SIGURG, false);
}

/* Its handler passes each signal down to ours, which takes that handler for its own predecessor. */
static void shares_queued_signal(void) {
    stackbeat_configure("signal", "RTMIN");
    start();
    stop();
    handle(SIGRTMIN, &predecessor);
    start();
    exchange_signals(SIGRTMIN, true);
}

static void displaces_handler(void) {
    spin(30);
    handle(SIGURG, NULL);
    spin(100);
    received = 0;
    seen();
    fact("received", received);
}

static void resets_handler(void) {
    spin(30);
    signal(SIGURG, SIG_DFL);
    spin(100);
    seen();
}

static void keeps_errno(void) {
    volatile int *error = &errno;
    for (*error = EDOM; stackbeat_counter(STACKBEAT_SAMPLES_TAKEN) < 300;)
        require(*error == EDOM, "errno is kept");
}

static void waits(void) {
    int cut_short = 0;
    for (int i = 0; i < 60; i++) {
        spin(3);
        cut_short += poll(NULL, 0, 12) != 0;
    }
    fact("cut_short", cut_short);
}

static int lowest_free_descriptor(void) {
    const int descriptor = open("/dev/null", O_RDONLY);
    close(descriptor);
    return descriptor;
}

/* This backend samples only a thread that it sees running, which on a crowded machine takes time.
 */
static void until_seen(void) {
    while (stackbeat_counter(STACKBEAT_SAMPLES_TAKEN) < 10) seen();
}

/* The stack ends at a page that cannot be read. */
static void fiber(void) {
    const size_t size = 65536;
    const int lowest = lowest_free_descriptor();
    char *stack = mmap(NULL, 2 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(mprotect(stack, size, PROT_READ | PROT_WRITE) == 0, "mprotect");
    ucontext_t caller;
    ucontext_t callee;
    getcontext(&callee);
    callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    callee.uc_link = &caller;
    makecontext(&callee, until_seen, 0);
    start();
    swapcontext(&caller, &callee);
    nap(50);
    fact("descriptors_held", lowest_free_descriptor() - lowest);
}

static NOINLINE void calls_plugin(void) {
    static const char data[1 << 20];
    void *plugin = dlopen("libz.so.1", RTLD_NOW);
    require(plugin, "dlopen");
    unsigned long (*adler32)(unsigned long, const void *, unsigned) = dlsym(plugin, "adler32");
    const int64_t began = thread_cpu();
    while (thread_cpu() - began < 300 * MILLISECOND) sink = (unsigned)adler32(1, data, sizeof data);
    fact("calls_plugin", thread_cpu() - began);
}

static void outlives_first_thread(void) {
    static thread last = {register_and_work, 0};
    start_thread(&last);
    nap(50);
    pthread_exit(NULL);
}

static void *await_cancellation(void *reached) {
    stackbeat_thread_register();
    pthread_cancel(pthread_self());
    for (const uint64_t before = stackbeat_counter(STACKBEAT_SAMPLES_TAKEN);
         stackbeat_counter(STACKBEAT_SAMPLES_TAKEN) < before + 20;)
        continue;
    *(bool *)reached = true;
    pthread_testcancel();
    return NULL;
}

static void is_cancelled(void) {
    pthread_t victim;
    bool reached = false;
    void *result = NULL;
    require(pthread_create(&victim, NULL, await_cancellation, &reached) == 0, "pthread_create");
    pthread_join(victim, &result);
    require(reached && result == PTHREAD_CANCELED, "a thread is cancelled only where it allows");
}

#define SCENARIO(name)                                                                             \
    { #name, name }

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {SCENARIO(registration),
                     SCENARIO(blocks_signal),
                     SCENARIO(forks),
                     SCENARIO(execs),
                     SCENARIO(unblocks),
                     SCENARIO(signal_after_stop),
                     SCENARIO(keeps_own_signal),
                     SCENARIO(shares_default_signal),
                     SCENARIO(shares_queued_signal),
                     SCENARIO(displaces_handler),
                     SCENARIO(resets_handler),
                     SCENARIO(keeps_errno),
                     SCENARIO(waits),
                     SCENARIO(fiber),
                     SCENARIO(calls_plugin),
                     SCENARIO(outlives_first_thread),
                     SCENARIO(is_cancelled)};
    for (size_t i = 0; argc == 2 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) != 0) continue;
        scenarios[i].run();
        return EXIT_SUCCESS;
    }
    fprintf(stderr, "no such scenario\n");
    return EXIT_FAILURE;
}
