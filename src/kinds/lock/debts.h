/* debts.h: how much waiting each lock has caused since it was last released. Takes no lock itself.
 */
#pragma once

#include "base/common.h"

#include <stdatomic.h>

/* Each word has a tag of its lock's address, its number of waiters and their time. A bucket is a
 * cache line. */
#define SB_DEBT_BUCKET_BITS 9
#define SB_DEBT_BUCKET_SIZE 8
#define SB_DEBT_TAG_BITS 16
extern _Atomic uint64_t sb_debts[SB_DEBT_BUCKET_SIZE << SB_DEBT_BUCKET_BITS] SB_HIDDEN;

/* The bucket, and below it the tag. */
static inline uint32_t sb_lock_hash(uintptr_t lock) {
    return (uint32_t)((uint64_t)lock * UINT64_C(0x9E3779B97F4A7C15) >>
                      (64 - SB_DEBT_BUCKET_BITS - SB_DEBT_TAG_BITS));
}

/* Whether anyone waits for a lock of the same bucket. */
static inline bool sb_debts_may_have(uintptr_t lock) {
    const _Atomic uint64_t *bucket =
        &sb_debts[(size_t)(sb_lock_hash(lock) >> SB_DEBT_TAG_BITS) * SB_DEBT_BUCKET_SIZE];
    uint64_t any = 0;
    for (size_t i = 0; i < SB_DEBT_BUCKET_SIZE; i++)
        any |= atomic_load_explicit(&bucket[i], memory_order_relaxed);
    return any != 0;
}

/* Returns its place, or SB_NONE if there is no room. */
uint32_t sb_debt_add_waiter(uintptr_t lock, int64_t now);
/* Once a waiter has the lock, what nobody has taken of the debt is nobody's. */
void sb_debt_remove_waiter(uint32_t place, int64_t now, bool has_lock);

typedef struct sb_debt {
    int64_t time;
    unsigned waiters;
} sb_debt;

/* Before a release. Leaves none. */
sb_debt sb_debt_take(uintptr_t lock, int64_t now);

void sb_debts_forget(void);
