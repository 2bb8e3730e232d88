/* What the hooks add to a malloc and free that are not sampled, to a lock that is not contended,
 * and to a turn of an event loop. The program links the hooks, and reaches the C library's own
 * functions by looking them up there. */
#include "rounds.h"
#include "stackbeat.h"

#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

enum { CALLS = 1000000 };

typedef struct functions {
    void *(*allocate)(size_t);
    void (*release)(void *);
    int (*lock)(pthread_mutex_t *);
    int (*unlock)(pthread_mutex_t *);
    int (*read_lock)(pthread_rwlock_t *);
    int (*read_unlock)(pthread_rwlock_t *);
    int (*wait)(struct pollfd *, nfds_t, int);
} functions;

static functions look_up(void *library) {
    return (functions){dlsym(library, "malloc"),
                       dlsym(library, "free"),
                       dlsym(library, "pthread_mutex_lock"),
                       dlsym(library, "pthread_mutex_unlock"),
                       dlsym(library, "pthread_rwlock_rdlock"),
                       dlsym(library, "pthread_rwlock_unlock"),
                       dlsym(library, "poll")};
}

static NOINLINE void allocate_and_free(const functions *with) {
    for (int call = 0; call < CALLS; call++) with->release(with->allocate(32));
}

static NOINLINE void lock_and_unlock(const functions *with) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    for (int call = 0; call < CALLS; call++) {
        with->lock(&mutex);
        with->unlock(&mutex);
    }
}

static NOINLINE void read_and_unlock(const functions *with) {
    static pthread_rwlock_t shared = PTHREAD_RWLOCK_INITIALIZER;
    for (int call = 0; call < CALLS; call++) {
        with->read_lock(&shared);
        with->read_unlock(&shared);
    }
}

static NOINLINE void turn(const functions *with) {
    for (int call = 0; call < CALLS; call++) with->wait(NULL, 0, 0);
}

static void compare(const char *title, void (*run)(const functions *)) {
    const functions plain = look_up(dlopen("libc.so.6", RTLD_NOW));
    const functions hooked = look_up(RTLD_DEFAULT);
    double without[ROUNDS];
    double added[ROUNDS];
    double ratios[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        const double start = cpu_nanoseconds();
        run(&plain);
        const double middle = cpu_nanoseconds();
        run(&hooked);
        const double with = (cpu_nanoseconds() - middle) / CALLS;
        without[round] = (middle - start) / CALLS;
        added[round] = with - without[round];
        ratios[round] = with / without[round];
    }
    puts(title);
    print_row("  without the hooks, ns", without);
    print_row("  added by the hooks, ns", added);
    print_row("  with / without", ratios);
}

int main(void) {
    char output[] = "/tmp/bench_hooks.XXXXXX";
    close(mkstemp(output));
    /* The file is ours, so it must not be taken for another process's profile. */
    unlink(output);
    stackbeat_configure("output", output);
    /* One kind at a time keeps it to that one file. */
    stackbeat_configure("profiles", "heap");
    if (stackbeat_start() != STACKBEAT_OK) return EXIT_FAILURE;
    compare("malloc and free of 32 bytes, the rare sample included", allocate_and_free);
    stackbeat_stop();
    stackbeat_configure("profiles", "lock");
    if (stackbeat_start() != STACKBEAT_OK) return EXIT_FAILURE;
    compare("uncontended mutex lock and unlock", lock_and_unlock);
    compare("uncontended rwlock read lock and unlock", read_and_unlock);
    stackbeat_stop();
    stackbeat_configure("profiles", "holder");
    if (stackbeat_start() != STACKBEAT_OK) return EXIT_FAILURE;
    compare("uncontended mutex lock and unlock, with the holder profile", lock_and_unlock);
    stackbeat_stop();
    stackbeat_configure("profiles", "stall");
    stackbeat_configure("stall_threshold",
                        "10s"); /* the rounds without the hook are one long turn */
    if (stackbeat_start() != STACKBEAT_OK) return EXIT_FAILURE;
    compare("a turn of an event loop, by a poll of nothing", turn);
    stackbeat_stop();
    return unlink(output) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
