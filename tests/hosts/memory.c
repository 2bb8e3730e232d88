/* Mappings, peaks and leaks, of known sizes. */
#include "host.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MB ((size_t)1 << 20)

#define MAPPER(name)                                                                               \
    static NOINLINE char *name(size_t size) {                                                      \
        char *start =                                                                              \
            mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);          \
        CHECK(start != MAP_FAILED);                                                                \
        fact(#name, (int64_t)size);                                                                \
        return start;                                                                              \
    }
MAPPER(maps_and_keeps)
MAPPER(maps_and_trims)
MAPPER(maps_and_moves)
MAPPER(maps_briefly)

static void *volatile last_block;

#define ALLOCATOR(name)                                                                            \
    static NOINLINE void *name(size_t size) {                                                      \
        static const char own[] = #name;                                                           \
        void *block = last_block = malloc(size);                                                   \
        CHECK(block);                                                                              \
        __asm__ volatile("" : : "r"(memset(block, 1, size)), "r"(own) : "memory");                 \
        return block;                                                                              \
    }
ALLOCATOR(for_the_peak)
ALLOCATOR(for_a_lesser_peak)
ALLOCATOR(for_good)
ALLOCATOR(for_a_while)
ALLOCATOR(for_a_leak)

static void maps(void) {
    maps_and_keeps(3 * MB);
    char *trimmed = maps_and_trims(10 * MB);
    char *moved = maps_and_moves(2 * MB);
    usleep(50000);
    CHECK(munmap(trimmed + MB, 2 * MB) == 0 && munmap(trimmed + 9 * MB, MB) == 0);
    CHECK(munmap(trimmed + 1, MB) == -1);
    CHECK(mremap(moved, 2 * MB, 64 * MB, 0) == MAP_FAILED);
    CHECK(mremap(moved, 2 * MB, 64 * MB, MREMAP_MAYMOVE) != MAP_FAILED);
    for (int i = 0; i < 50; i++) CHECK(munmap(maps_briefly(MB), MB) == 0);
}

static void *fills_its_stack(void *is_done) {
    char room[4 * MB];
    __asm__ volatile("" : : "r"(memset(room, 1, sizeof room)) : "memory");
    for (int i = 0; i < 2048; i++) for_good(8192);
    __atomic_store_n((int *)is_done, 1, __ATOMIC_SEQ_CST);
    pause();
    return NULL;
}

static void has_every_part(void) {
    static char zeros[6 * MB];
    static void *small[4096];
    __asm__ volatile("" : : "r"(memset(zeros, 1, sizeof zeros)) : "memory");
    memset(maps_and_keeps(100 * MB), 1, 20 * MB);
    for_good(32 * MB);
    for (size_t i = 0; i < 4096; i++) small[i] = for_a_while(8192);
    for (size_t i = 0; i < 4096; i++)
        if (i % 4 != 3) free(small[i]);
    static int is_done;
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, fills_its_stack, &is_done) == 0);
    while (!__atomic_load_n(&is_done, __ATOMIC_SEQ_CST)) usleep(1000);
}

static void peaks(void) {
    for_good(8 * MB);
    free(for_a_lesser_peak(20 * MB));
    void *first = for_the_peak(15 * MB);
    void *second = for_the_peak(15 * MB);
    free(first);
    free(second);
    usleep(50000);
    free(for_a_lesser_peak(25 * MB));
}

static void *leak_on(void *unused) {
    void *cache[4] = {NULL};
    for_good(8 * MB);
    for (size_t i = 0;; i++) {
        for_a_leak(MB / 8);
        free(cache[i % 4]);
        cache[i % 4] = for_a_while(MB);
        usleep(20000);
    }
    return unused;
}

static void leaks(void) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, leak_on, NULL) == 0);
    while (getchar() != EOF) continue;
}

static void maps_out_of_sight(void) {
    memset(maps_and_keeps(100 * MB), 1, 100 * MB);
}

static void opens_deeply(void) {
    void *plugin =
        dlopen(getenv("HOST_PLUGIN"), (getenv("HOST_NOW") ? RTLD_NOW : RTLD_LAZY) | RTLD_DEEPBIND);
    CHECK(plugin);
    ((void (*)(size_t))dlsym(plugin, "plugin_keeps"))(10 * MB);
    ((void (*)(void *))dlsym(plugin, "plugin_frees"))(for_a_while(10 * MB));
    /* In a program that is not position-independent, these addresses are those of its own stubs. */
    void *(*volatile grow)(void *, size_t, size_t) = reallocarray;
    void (*volatile release)(void *) = free;
    release(grow(NULL, 2, MB));
}

static void *loads_on_a_small_stack(void *unused) {
    CHECK(dlopen(getenv("HOST_PLUGIN"), RTLD_LAZY | RTLD_DEEPBIND));
    return unused;
}

static void start_loading(void) {
    pthread_attr_t small;
    pthread_t loader;
    CHECK(pthread_attr_init(&small) == 0 && pthread_attr_setstacksize(&small, 20 << 10) == 0);
    CHECK(pthread_create(&loader, &small, loads_on_a_small_stack, NULL) == 0 &&
          pthread_join(loader, NULL) == 0);
}

/* Handlers run from the last that was registered, so this one runs after the profiler's. */
static void register_early(void) {
    if (getenv("HOST_LOADS_IN_FORK")) pthread_atfork(start_loading, NULL, NULL);
}
__attribute__((section(".preinit_array"), used)) static void (*const early)(void) = register_early;

static void forks(void) {
    const pid_t child = fork();
    if (child == 0) _exit(0);
    reap(child);
}

static void unmaps_out_of_sight(void) {
    CHECK(syscall(SYS_munmap, maps_and_trims(1000 * MB), 999 * MB) == 0);
}

static void uses_entry_points(void) {
    void *plugin = dlopen(getenv("HOST_PLUGIN"), RTLD_LAZY);
    CHECK(plugin);
    ((void (*)(void))dlsym(plugin, "use_entry_points"))();
}

const scenario scenarios[] = {
    SCENARIO(maps),  SCENARIO(has_every_part),      SCENARIO(peaks),
    SCENARIO(leaks), SCENARIO(maps_out_of_sight),   SCENARIO(opens_deeply),
    SCENARIO(forks), SCENARIO(unmaps_out_of_sight), SCENARIO(uses_entry_points),
    {NULL, NULL}};
