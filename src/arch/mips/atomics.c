/* 32-bit mips has no atomic operations on 64 bits, and the compiler's library makes up for them
 * with a mutex, which would deadlock in a signal handler. These take its place within stackbeat. A
 * writer holds a lock with all signals blocked; a reader takes it only if a write has got in its
 * way. */
#include "base/common.h"

#include <sched.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#if UINTPTR_MAX == UINT32_MAX

enum { BLOCK = 1, SET_MASK = 3 };

typedef struct kernel_mask {
    uint32_t words[4];
} kernel_mask;

/* The process that holds the lock, so that a forked child can tell that nobody does. */
static atomic_int holder;
static atomic_uint version; /* odd during a write */

static kernel_mask lock(void) {
    static const kernel_mask all = {{UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX}};
    kernel_mask before;
    syscall(SYS_rt_sigprocmask, BLOCK, &all, &before, sizeof all);
    for (const int self = getpid(); atomic_exchange(&holder, self) == self;) sched_yield();
    atomic_fetch_or(&version, 1);
    return before;
}

static void unlock(kernel_mask before) {
    atomic_fetch_add(&version, 1);
    atomic_store(&holder, 0);
    syscall(SYS_rt_sigprocmask, SET_MASK, &before, NULL, sizeof before);
}

#define UPDATE(name, result)                                                                       \
    uint64_t sb_##name(volatile uint64_t *word, uint64_t value,                                    \
                       int order) __asm__("__atomic_" #name "_8");                                 \
    uint64_t sb_##name(volatile uint64_t *word, uint64_t value, int order) {                       \
        (void)order;                                                                               \
        const kernel_mask before = lock();                                                         \
        const uint64_t old = *word;                                                                \
        *word = (result);                                                                          \
        unlock(before);                                                                            \
        return old;                                                                                \
    }

UPDATE(store, value)
UPDATE(exchange, value)
UPDATE(fetch_add, old + value)
UPDATE(fetch_sub, old - value)
UPDATE(fetch_or, old | value)
UPDATE(fetch_and, (old & value))

uint64_t sb_load(const volatile uint64_t *word, int order) __asm__("__atomic_load_8");
uint64_t sb_load(const volatile uint64_t *word, int order) {
    (void)order;
    const unsigned seen = atomic_load(&version);
    uint64_t value = *word;
    atomic_thread_fence(memory_order_acquire);
    if (seen % 2 == 0 && atomic_load(&version) == seen) return value;
    const kernel_mask before = lock();
    value = *word;
    unlock(before);
    return value;
}

bool sb_replace(volatile uint64_t *word, uint64_t *expected,
                uint64_t value) __asm__("__atomic_compare_exchange_8");
bool sb_replace(volatile uint64_t *word, uint64_t *expected, uint64_t value) {
    const kernel_mask before = lock();
    const uint64_t old = *word;
    const bool matches = old == *expected;
    if (matches) *word = value;
    unlock(before);
    *expected = old;
    return matches;
}

#endif
