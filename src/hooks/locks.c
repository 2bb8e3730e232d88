/* Hooks for pthread mutexes and rwlocks. Each first tries the lock, which costs no more than taking
 * it; only if that finds it busy is the real call made and timed. */
#include "hooks/next.h"
#include "os/clock.h"
#include "sample/contention.h"

#include <errno.h>

static inline bool is_sampling(void) {
    return atomic_load_explicit(&sb_contention_threshold, memory_order_relaxed) != 0;
}

/* glibc's trylock leaves an unrecoverable robust mutex locked, so those are only looked at. */
static inline int try_mutex(pthread_mutex_t *mutex) {
    enum { ROBUST = 16 };
    if (!SB_UNLIKELY(mutex->__data.__kind & ROBUST)) return pthread_mutex_trylock(mutex);
    return __atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED) ? EBUSY : EINVAL;
}

/* The real call may refuse the others even when the lock is free, and glibc lets a deadline be
 * NULL. */
static bool is_valid(clockid_t clock, const struct timespec *deadline) {
    __asm__(""
            : "+r"(deadline)); /* the header says that it cannot be, and the compiler believes it */
    return deadline && (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) &&
           deadline->tv_nsec >= 0 && deadline->tv_nsec < SB_SECOND;
}

static int after_wait(int64_t began, int result, uintptr_t caller) {
    if (result == 0 || result == ETIMEDOUT || result == EOWNERDEAD)
        sb_contention_sample(sb_clock_now() - began, caller);
    return result;
}

/* Any error from the attempt other than "busy" is left for the real call to report. */
#define LOCK_HOOK(name, parameters, arguments, may_try, attempt)                                   \
    SB_HOOK int name parameters {                                                                  \
        if (!is_sampling() || !(may_try)) return sb_next_is_ready() ? sb_next.name arguments : 0;  \
        const int tried = (attempt);                                                               \
        if (!SB_UNLIKELY(tried != 0)) return 0;                                                    \
        if (tried != EBUSY) return sb_next.name arguments;                                         \
        const int64_t began = sb_clock_now();                                                      \
        return after_wait(began, sb_next.name arguments, SB_CALLER);                               \
    }

#define TIMED_HOOKS(type, timed, clocked, attempt)                                                 \
    LOCK_HOOK(timed, (__typeof__(type) *lock, const struct timespec *deadline), (lock, deadline),  \
              is_valid(CLOCK_REALTIME, deadline), attempt)                                         \
    LOCK_HOOK(clocked, (__typeof__(type) *lock, clockid_t clock, const struct timespec *deadline), \
              (lock, clock, deadline), is_valid(clock, deadline), attempt)

LOCK_HOOK(pthread_mutex_lock, (pthread_mutex_t * lock), (lock), true, try_mutex(lock))
LOCK_HOOK(pthread_rwlock_rdlock, (pthread_rwlock_t * lock), (lock), true,
          pthread_rwlock_tryrdlock(lock))
LOCK_HOOK(pthread_rwlock_wrlock, (pthread_rwlock_t * lock), (lock), true,
          pthread_rwlock_trywrlock(lock))
TIMED_HOOKS(pthread_mutex_t, pthread_mutex_timedlock, pthread_mutex_clocklock, try_mutex(lock))
TIMED_HOOKS(pthread_rwlock_t, pthread_rwlock_timedrdlock, pthread_rwlock_clockrdlock,
            pthread_rwlock_tryrdlock(lock))
TIMED_HOOKS(pthread_rwlock_t, pthread_rwlock_timedwrlock, pthread_rwlock_clockwrlock,
            pthread_rwlock_trywrlock(lock))
