// Call sites with known allocations. Each reports "NAME" in bytes and "NAME_objects".
#include "host.h"
#include "stackbeat.h"

#include <cerrno>
#include <cfenv>
#include <initializer_list>
#include <malloc.h>
#include <new>
#include <pwd.h>
#include <string>
#include <unistd.h>

constexpr size_t mebibyte = 1 << 20;

template <typename Block> static Block *kept(Block *block) {
    __asm__ volatile("" : : "r"(block) : "memory");
    return block;
}

// Defines a call site that runs `statement` until it has allocated `total` bytes, `size` at a time.
#define SITE(name, size, total, statement)                                                         \
    static NOINLINE void name() {                                                                  \
        for (size_t i = 0; i < (total) / (size); i++) {                                            \
            statement;                                                                             \
        }                                                                                          \
        fact(#name, (total) / (size) * (size));                                                    \
        fact(#name "_objects", (total) / (size));                                                  \
    }

// These are run with a rate of 256 KB.
constexpr size_t plenty = 1024 * mebibyte;

SITE(tiny, 24, plenty, free(kept(malloc(24))))
SITE(about_the_rate, 400000, plenty, free(kept(malloc(400000))))
SITE(huge, 64 * mebibyte, plenty, free(kept(malloc(64 * mebibyte))))
SITE(leaking, 100000, plenty, kept(malloc(100000)))

static void *held[256];
SITE(held_for_a_while, 8 * mebibyte, 2 * plenty, held[i] = malloc(8 * mebibyte))

static void *release_held(void *unused) {
    for (void *block : held) free(block);
    return unused;
}

static void sizes() {
    leaking();
    held_for_a_while();
    tiny();
    about_the_rate();
    huge();
    run_thread(release_held);
}

struct alignas(256) Aligned {
    char bytes[2048];
};

static void *aligned_by_posix() {
    void *block = nullptr;
    CHECK(posix_memalign(&block, 64, 2048) == 0);
    return block;
}

// These are run with a rate of 4 KB.
constexpr size_t enough = 16 * mebibyte;

SITE(by_calloc, 2048, enough, free(kept(calloc(16, 128))))
SITE(by_memalign, 2048, enough, free(kept(memalign(64, 2048))))
SITE(by_aligned_alloc, 2048, enough, free(kept(aligned_alloc(64, 2048))))
SITE(by_posix_memalign, 2048, enough, free(kept(aligned_by_posix())))
SITE(by_realloc, 2048, enough, free(kept(realloc(kept(realloc(nullptr, 1)), 2048))))
SITE(by_new, 2048, enough, delete[] kept(new char[2048]))
SITE(by_nothrow_new, 2048, enough, delete[] kept(new (std::nothrow) char[2048]))
SITE(by_aligned_new, 2048, enough, delete kept(new Aligned))
SITE(in_the_runtime, 2048, enough, kept(std::string(2047, 'x').data()))
SITE(leaked_by_new, 2048, enough, kept(new char[2048]))

static void leak_through_failed_realloc() {
    void *block = malloc(2048);
    const volatile size_t too_much = PTRDIFF_MAX;
    CHECK(realloc(kept(block), too_much) == nullptr);
}
SITE(leaked_after_failed_realloc, 2048, enough, leak_through_failed_realloc())

static char pool[2 * enough];
SITE(by_own_allocator, 2048, enough, stackbeat_heap_allocated(pool + 2048 * i, 2048);
     stackbeat_heap_freed(pool + 2048 * i))
SITE(leaked_by_own_allocator, 2048, enough,
     stackbeat_heap_allocated(pool + enough + 2048 * i, 2048))

static void fails_as_usual() {
    const volatile size_t too_much = PTRDIFF_MAX / 2;
    bool thrown = false;
    try {
        delete[] kept(new char[too_much]);
    } catch (const std::bad_alloc &) {
        thrown = true;
    }
    CHECK(thrown && kept(new (std::nothrow) char[too_much]) == nullptr);
    CHECK(kept(reallocarray(nullptr, too_much, 8)) == nullptr);
}

static void forms() {
    fails_as_usual();
    for (auto *site : {by_calloc, by_memalign, by_aligned_alloc, by_posix_memalign, by_realloc,
                       by_new, by_nothrow_new, by_aligned_new, in_the_runtime, leaked_by_new,
                       leaked_after_failed_realloc, by_own_allocator, leaked_by_own_allocator})
        site();
}

static NOINLINE void allocate_a_little() {
    errno = EILSEQ;
    feclearexcept(FE_ALL_EXCEPT);
    free(kept(malloc(100)));
    CHECK(errno == EILSEQ && !fetestexcept(FE_ALL_EXCEPT));
}

__attribute__((constructor)) static void before_main() {
    allocate_a_little();
}

static NOINLINE void in_thread_exit(void *) {
    allocate_a_little();
    __asm__ volatile("");
}

static void *ending_thread(void *) {
    pthread_key_t key;
    CHECK(pthread_key_create(&key, in_thread_exit) == 0 && pthread_setspecific(key, &key) == 0);
    return nullptr;
}

// Run with every allocation sampled. The C library allocates under its stdio, name-service and
// loader locks here.
static void awkward_moments() {
    run_thread(ending_thread);
    FILE *file = fopen("/proc/self/status", "r");
    CHECK(file && fgetc(file) == 'N' && fclose(file) == 0 && getpwuid(0));
    const pid_t child = fork();
    if (child == 0) by_calloc();
    if (child == 0) exit(0);
    reap(child);
}

const scenario scenarios[] = {
    SCENARIO(sizes), SCENARIO(forms), SCENARIO(awkward_moments), {nullptr, nullptr}};
