#include "kinds/heap/heap.h"

#include "base/counters.h"
#include "base/hash.h"
#include "base/random.h"
#include "base/tasks.h"
#include "os/memory.h"
#include "sample/recorder.h"

#include <errno.h>
#include <fenv.h>
#include <math.h>

/* Sampled blocks are kept in buckets of one cache line. */
#define BUCKET_BITS 15
#define BUCKET_SIZE 8
/* While sampling is off, a thread looks again after this many bytes. */
#define IDLE_ALLOWANCE (64 * SB_KIB)
/* An allocator's first object may have the address of the malloc block that it is carved from. */
#define CUSTOM_MARK (~(UINTPTR_MAX >> 1))

SB_THREAD_LOCAL size_t sb_heap_allowance;
atomic_bool sb_heap_has_reports, sb_heap_tells_of_frees;
_Atomic uint8_t sb_heap_counts[1 << SB_HEAP_COUNT_BITS];

/* Mapped when sampling first begins, and for good. Until then every count is zero. */
static atomic_uintptr_t *blocks;
static _Atomic int64_t mean_distance;
static SB_THREAD_LOCAL int64_t drawn_with; /* the mean behind this thread's allowance, or 0 */

void sb_heap_set_rate(int64_t mean) {
    if (mean && !blocks) blocks = sb_pages_alloc(sizeof *blocks * BUCKET_SIZE << BUCKET_BITS);
    if (mean && !blocks) sb_count_shortage("the heap profile is empty");
    mean_distance = blocks ? mean : 0;
    sb_heap_allowance = 0;
    drawn_with = 0;
}

static bool take_slot(uintptr_t block, uint32_t slot) {
    uintptr_t empty = 0;
    /* The count rises first and falls last, so that it is never too low. */
    uint8_t count = *sb_heap_count_of(block);
    do {
        if (count == UINT8_MAX) return false;
    } while (!atomic_compare_exchange_weak(sb_heap_count_of(block), &count, (uint8_t)(count + 1)));
    if (atomic_compare_exchange_strong(&blocks[slot], &empty, block)) return true;
    atomic_fetch_sub(sb_heap_count_of(block), 1);
    return false;
}

static uint32_t first_slot(uintptr_t block) {
    return (uint32_t)(block * SB_HASH_MULTIPLIER >> (64 - BUCKET_BITS)) * BUCKET_SIZE;
}

bool sb_heap_is_live(uintptr_t block, uint32_t slot) {
    return atomic_load_explicit(&blocks[slot], memory_order_relaxed) == block;
}

uint32_t sb_heap_forget(uintptr_t block) {
    const uint32_t first = first_slot(block);
    for (uint32_t slot = first; block && slot < first + BUCKET_SIZE; slot++) {
        uintptr_t expected = block;
        if (!sb_heap_is_live(block, slot)) continue;
        /* First, so that it comes before the message of the slot's next block. */
        if (sb_heap_tells_of_frees)
            sb_record_bare(&(sb_event_sample){SB_HEAP, slot, .block = block});
        if (!atomic_compare_exchange_strong(&blocks[slot], &expected, 0)) continue;
        atomic_fetch_sub(sb_heap_count_of(block), 1);
        sb_recorder_tell_news();
        return slot;
    }
    return SB_NONE;
}

void sb_heap_restore(uintptr_t block, uint32_t slot) {
    if (slot != SB_NONE) take_slot(block, slot);
}

static uint32_t remember(uintptr_t block) {
    sb_heap_forget(block); /* its previous owner may have been freed out of our sight */
    const uint32_t first = first_slot(block);
    for (uint32_t slot = first; slot < first + BUCKET_SIZE; slot++)
        if (atomic_load_explicit(&blocks[slot], memory_order_relaxed) == 0 &&
            take_slot(block, slot))
            return slot;
    sb_count(STACKBEAT_RESOURCE_FAILURES);
    return SB_NONE;
}

/* Exponential distances make every byte equally likely, whatever the pattern of sizes. */
SB_NOINLINE static void draw(int64_t mean) {
    sb_heap_allowance =
        mean ? 1 + (size_t)(-log(sb_random_fraction()) * (double)mean) : IDLE_ALLOWANCE;
    drawn_with = mean;
}

SB_NOINLINE static void record(uintptr_t block, size_t size, int64_t mean, uintptr_t caller) {
    const double stands_for = -1 / expm1(-(double)size / (double)mean);
    sb_event_sample sample = {.kind = SB_HEAP, .block = block, .slot = remember(block)};
    sample.count = sb_random_round(stands_for);
    sample.amount = sb_random_round(stands_for * (double)size);
    if (!sb_record_here(&sample, caller)) sb_heap_forget(block);
}

SB_NOINLINE void sb_heap_sample(uintptr_t block, size_t size, uintptr_t caller) {
    if (!block) return;
    const int saved_errno = errno;
    const int64_t mean = sb_thread_is_ours() ? 0 : mean_distance;
    /* The host may be watching its floating-point flags, or trapping on them. */
    fenv_t host_environment;
    if (mean) feholdexcept(&host_environment);
    /* An allowance that was not drawn at this rate says nothing about this block. */
    const bool is_fresh = drawn_with != mean;
    if (is_fresh) draw(mean);
    if (!is_fresh || !sb_heap_skip(size)) {
        draw(mean);
        if (mean && size) record(block, size, mean, caller);
    }
    if (mean) fesetenv(&host_environment);
    errno = saved_errno;
}

static inline void report(const void *block, size_t size, uintptr_t caller) {
    if (!block || sb_heap_skip(size)) return;
    if (!sb_heap_has_reports) sb_heap_has_reports = true;
    sb_heap_sample((uintptr_t)block | CUSTOM_MARK, size, caller);
}

SB_NOINLINE void stackbeat_heap_allocated(const void *block, size_t size) {
    report(block, size, SB_RETURN_ADDRESS());
}

size_t stackbeat_heap_begin(void) {
    const size_t allowance = sb_heap_allowance;
    sb_heap_allowance = SIZE_MAX;
    return allowance;
}

SB_NOINLINE void stackbeat_heap_end(size_t token, const void *block, size_t size) {
    sb_heap_allowance = token;
    report(block, size, SB_RETURN_ADDRESS());
}

void stackbeat_heap_freed(const void *block) {
    sb_heap_forget_if_held((uintptr_t)block | CUSTOM_MARK);
}
