/* Hosts that load libraries, stackbeat among them. */
#include "plugin.h"

#include <link.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

BURNER(early_work)
BURNER(late_work)
BURNER(child_work)

/* The second takes the addresses that the first has left. */
static void swaps_plugins(void) {
    for (int round = 0; round < 2; round++) {
        fact("plugin_a_work", visit_plugin(arguments[0], 300 * MILLISECOND));
        fact("plugin_b_work", visit_plugin(arguments[1], 500 * MILLISECOND));
    }
}

static NOINLINE int64_t in_callback(int64_t duration) {
    return spin(duration) + 1;
}

static void call_back_from(void *plugin) {
    CHECK(plugin != NULL);
    (*(plugin_entry_point *)dlsym(plugin, "plugin_entry"))(in_callback, 200 * MILLISECOND);
}

static void deletes_before_use(void) {
    void *plugin = dlopen(arguments[0], RTLD_NOW);
    CHECK(unlink(arguments[0]) == 0);
    call_back_from(plugin);
}

static void uses_a_namespace(void) {
    call_back_from(dlmopen(LM_ID_NEWLM, arguments[0], RTLD_NOW));
}

static void loads_cxx(void) {
    CHECK(visit_plugin(arguments[0], 1000) == 2);
}

static sem_t go;

static void *early_thread(void *unused) {
    sem_wait(&go);
    early_work(800);
    return unused;
}

static void *late_thread(void *unused) {
    for (int i = 0; i < 30; i++) {
        /* The first use of thread-local storage must not allocate under the allocator's lock. */
        void *volatile block = malloc(100000);
        free(block);
    }
    late_work(800);
    return unused;
}

static void dlopens_profiler(void) {
    sem_init(&go, 0, 0);
    const pthread_t early = start_thread_with(early_thread, NULL);
    CHECK(dlopen(arguments[0], RTLD_NOW) != NULL);
    sem_post(&go);
    pthread_join(early, NULL);
    for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
    run_thread(late_thread);
}

static void *hooks;

#define HOOK(name) ((__typeof__(name) *)dlsym(hooks, #name))

static NOINLINE void *use_hooks(void *unused) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
    static void *handed_over;
    for (size_t size = 1; size < 20000; size += 100) {
        void *aligned = NULL;
        CHECK(HOOK(posix_memalign)(&aligned, 64, size) == 0);
        HOOK(free)(HOOK(realloc)(aligned, 2 * size));
        HOOK(free)(HOOK(calloc)(size, 1));
        HOOK(free)(HOOK(aligned_alloc)(64, 64 * size));
        CHECK(HOOK(pthread_mutex_lock)(&mutex) == 0);
        HOOK(free)(handed_over);
        handed_over = HOOK(malloc)(size);
        usleep(1000);
        CHECK(pthread_mutex_unlock(&mutex) == 0);
        CHECK((size % 3 ? HOOK(pthread_rwlock_rdlock) : HOOK(pthread_rwlock_wrlock))(&rwlock) == 0);
        CHECK(pthread_rwlock_unlock(&rwlock) == 0);
    }
    return unused;
}

/* A sanitizer's own functions must come first, so there the hooks can only be called by address. */
static void calls_hooks(void) {
    hooks = dlopen(arguments[0], RTLD_NOW);
    CHECK(hooks != NULL);
    const pthread_t other = start_thread_with(use_hooks, NULL);
    run_thread(use_hooks);
    pthread_join(other, NULL);
}

static sem_t inside;

static int hold_loader(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)info, (void)size, (void)unused;
    sem_post(&inside);
    early_work(300);
    sem_wait(&go);
    return 1;
}

static void *iterating_thread(void *unused) {
    dl_iterate_phdr(hold_loader, NULL);
    return unused;
}

/* The child inherits the loader's lock from a thread that it does not have. */
static void forks_under_loader_lock(void) {
    sem_init(&go, 0, 0);
    sem_init(&inside, 0, 0);
    const pthread_t holder = start_thread_with(iterating_thread, NULL);
    sem_wait(&inside);
    const pid_t child = fork();
    if (child == 0) {
        child_work(400);
        _exit(0);
    }
    reap(child);
    sem_post(&go);
    pthread_join(holder, NULL);
}

static int64_t capture(int64_t unused) {
    size_t (*call)(uint64_t *, size_t) = dlsym(RTLD_DEFAULT, "stackbeat_capture");
    uint64_t addresses[16];
    CHECK(!call || call(addresses, 16) > 3);
    return unused;
}

static int capture_in_callback(struct dl_phdr_info *info, size_t size, void *entry) {
    (void)info, (void)size;
    sem_post(&inside);
    sleep_undisturbed(200); /* until the other thread waits for the loader */
    (*(plugin_entry_point *)entry)(capture, 0);
    return 1;
}

static void *capturing_thread(void *entry) {
    sem_wait(&inside);
    (*(plugin_entry_point *)entry)(capture, 0);
    return NULL;
}

/* Each thread meets a library that no stack has been in before. */
static void captures_under_loader_lock(void) {
    void *first = dlsym(dlopen(arguments[0], RTLD_NOW), "plugin_entry");
    void *second = dlsym(dlopen(arguments[1], RTLD_NOW), "plugin_entry");
    sem_init(&inside, 0, 0);
    const pthread_t other = start_thread_with(capturing_thread, second);
    dl_iterate_phdr(capture_in_callback, first);
    pthread_join(other, NULL);
}

const scenario scenarios[] = {
    SCENARIO(captures_under_loader_lock), SCENARIO(swaps_plugins),           SCENARIO(loads_cxx),
    SCENARIO(deletes_before_use),         SCENARIO(uses_a_namespace),        SCENARIO(calls_hooks),
    SCENARIO(dlopens_profiler),           SCENARIO(forks_under_loader_lock), {NULL, NULL}};
