/* contention.h: samples waits for locks by their length, at the waiter and at whoever releases the
 * lock. May run under any lock of the host's. Every call keeps errno, and `caller` is the first
 * frame to show. */
#pragma once

#include "kinds/lock/debts.h"
#include "profile/kind.h"

/* A wait this long is always recorded, and shorter ones in proportion. 0 stops that kind. */
void sb_contention_arm(sb_kind kind, int64_t threshold);

/* The kinds that are on, a bit for each. */
extern atomic_uint sb_contention_kinds SB_HIDDEN;

static inline bool sb_contention_is_watched(void) {
    return atomic_load_explicit(&sb_contention_kinds, memory_order_relaxed) != 0;
}

typedef struct sb_wait {
    uintptr_t lock;
    int64_t began;
    uint32_t place; /* of its debt */
} sb_wait;

typedef enum sb_wait_end { SB_NEVER_WAITED, SB_GAVE_UP, SB_GOT_LOCK } sb_wait_end;

sb_wait sb_wait_begin(const void *lock);
void sb_wait_finish(const sb_wait *wait, sb_wait_end end, uintptr_t caller);

/* Whether a release needs the next two calls. */
static inline bool sb_release_matters(const void *lock) {
    return SB_UNLIKELY(atomic_load_explicit(&sb_contention_kinds, memory_order_relaxed) &
                       SB_KIND_BIT(SB_HOLDER)) &&
           sb_debts_may_have((uintptr_t)lock);
}

typedef struct sb_release {
    uintptr_t lock;
    int64_t time;
    sb_debt debt;
} sb_release;

/* The second comes after the release, so that its work does not add to anyone's wait. But it comes
 * before a futex's wake: the waiter's own release may refer to this one, and must not overtake it.
 */
sb_release sb_release_begin(const void *lock);
void sb_release_finish(const sb_release *release, uintptr_t caller);

/* A holder's event has the lock as its block. Its slot says which lock the holder had itself been
 * waiting for, and how much of the amount is from before it got that, in 65,536ths. */
static inline uint16_t sb_lock_name(uintptr_t lock) {
    return (uint16_t)sb_lock_hash(lock);
}
#define SB_INHERITED_BITS 16
