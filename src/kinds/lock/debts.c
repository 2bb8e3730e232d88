/* A word holds what is owed, less the clock for each waiter. So it grows with no need to be
 * written. */
#include "kinds/lock/debts.h"

#define TAG_MASK ((UINT64_C(1) << SB_DEBT_TAG_BITS) - 1)
#define WAITER_BITS 12
#define MOST_WAITERS ((1U << WAITER_BITS) - 1)
#define ONE_WAITER (UINT64_C(1) << SB_DEBT_TAG_BITS)
/* The rest is microseconds, and wraps around after 9 hours of waiting. */
#define TIME_SHIFT (SB_DEBT_TAG_BITS + WAITER_BITS)
#define MICROSECOND 1000

_Alignas(64) _Atomic uint64_t sb_debts[SB_DEBT_BUCKET_SIZE << SB_DEBT_BUCKET_BITS];

static uint64_t ticks(int64_t now) {
    return (uint64_t)(now / MICROSECOND) << TIME_SHIFT;
}

static unsigned waiters_of(uint64_t word) {
    return (unsigned)(word >> SB_DEBT_TAG_BITS) & MOST_WAITERS;
}

static uint64_t without_debt(uint64_t word, int64_t now) {
    return (word & ((UINT64_C(1) << TIME_SHIFT) - 1)) - waiters_of(word) * ticks(now);
}

static uint32_t first_place(uintptr_t lock) {
    return (sb_lock_hash(lock) >> SB_DEBT_TAG_BITS) * SB_DEBT_BUCKET_SIZE;
}

static bool is_of(uint64_t word, uintptr_t lock) {
    return word != 0 && (word & TAG_MASK) == (sb_lock_hash(lock) & TAG_MASK);
}

static bool try_to_add(uint32_t place, uintptr_t lock, int64_t now, bool may_begin) {
    uint64_t word = sb_debts[place];
    while (word ? is_of(word, lock) && waiters_of(word) < MOST_WAITERS : may_begin) {
        const uint64_t base = word ? word : sb_lock_hash(lock) & TAG_MASK;
        if (atomic_compare_exchange_weak(&sb_debts[place], &word, base + ONE_WAITER - ticks(now)))
            return true;
    }
    return false;
}

uint32_t sb_debt_add_waiter(uintptr_t lock, int64_t now) {
    for (int may_begin = 0; may_begin <= 1; may_begin++)
        for (uint32_t place = first_place(lock); place < first_place(lock) + SB_DEBT_BUCKET_SIZE;
             place++)
            if (try_to_add(place, lock, now, may_begin)) return place;
    return SB_NONE;
}

void sb_debt_remove_waiter(uint32_t place, int64_t now, bool has_lock) {
    uint64_t word = place == SB_NONE ? 0 : sb_debts[place];
    while (word != 0) {
        const uint64_t rest = word - ONE_WAITER + ticks(now);
        if (atomic_compare_exchange_weak(&sb_debts[place], &word,
                                         waiters_of(rest) == 0 ? 0
                                         : has_lock            ? without_debt(rest, now)
                                                               : rest))
            return;
    }
}

sb_debt sb_debt_take(uintptr_t lock, int64_t now) {
    sb_debt debt = {0};
    for (uint32_t place = first_place(lock); place < first_place(lock) + SB_DEBT_BUCKET_SIZE;
         place++) {
        uint64_t word = sb_debts[place];
        while (is_of(word, lock) &&
               !atomic_compare_exchange_weak(&sb_debts[place], &word, without_debt(word, now)))
            continue;
        if (!is_of(word, lock)) continue;
        /* Signed, since a waiter may have read the clock after we did. */
        debt.time += (int64_t)(word + waiters_of(word) * ticks(now)) / (INT64_C(1) << TIME_SHIFT) *
                     MICROSECOND;
        debt.waiters += waiters_of(word);
    }
    return debt;
}

void sb_debts_forget(void) {
    for (size_t i = 0; i < SB_COUNT_OF(sb_debts); i++)
        if (sb_debts[i]) sb_debts[i] = 0;
}
