/* Hooks for pthread mutexes and rwlocks, and C11's mutexes. Only if the lock is found busy is the
 * real call timed. */
#include "host/hooks/next.h"
#include "kinds/lock/contention.h"
#include "os/thread.h"

#include <errno.h>

/* Trying a lock costs a few nanoseconds more than looking at it, but a look misses a wait that
 * begins just after it. That matters only where locks are hot, so a thread that has waited tries
 * this many. */
#define TRIES_AFTER_A_WAIT 4096
static SB_THREAD_LOCAL unsigned tries_left;

#ifdef __GLIBC__
static inline bool looks_busy(const pthread_mutex_t *mutex) {
    return __atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED) != 0;
}

/* glibc's trylock leaves an unrecoverable robust mutex locked, so those are only looked at. */
static inline int try_mutex(pthread_mutex_t *mutex) {
    enum { ROBUST = 16 };
    if (!SB_UNLIKELY(mutex->__data.__kind & ROBUST)) return pthread_mutex_trylock(mutex);
    return looks_busy(mutex) ? EBUSY : EINVAL;
}
#else /* A lock whose layout we do not know is always tried. */
#define looks_busy(mutex) true
#define try_mutex pthread_mutex_trylock
#endif

/* From glibc 2.25 the first word counts readers above these bits. The first stays set after a
 * writer has left. */
enum { LAST_WAS_WRITER = 1, HAS_WRITER = 2, ANYONE = ~LAST_WAS_WRITER };

static inline bool looks_held(const pthread_rwlock_t *lock, int by_whom) {
    return sb_next.glibc_minor < 25 ||
           (__atomic_load_n((const int *)(const void *)lock, __ATOMIC_RELAXED) & by_whom) != 0;
}

/* In glibc 2.25 to 2.29, trying an rwlock can leave another thread asleep on it for good (bug
 * 23844), so there it is only looked at. */
static inline int try_rwlock(pthread_rwlock_t *lock, int against) {
    if (sb_next.glibc_minor >= 25 && sb_next.glibc_minor <= 29)
        return looks_held(lock, against) ? EBUSY : EINVAL;
    return against == HAS_WRITER ? pthread_rwlock_tryrdlock(lock) : pthread_rwlock_trywrlock(lock);
}

/* The real call may refuse the others even when the lock is free, and glibc lets a deadline be
 * NULL. */
static bool is_valid(clockid_t clock, const struct timespec *deadline) {
    __asm__(""
            : "+r"(deadline)); /* the header says that it cannot be, and the compiler believes it */
    return deadline && (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) &&
           deadline->tv_nsec >= 0 && deadline->tv_nsec < SB_SECOND;
}

static int after_wait(const sb_wait *wait, int result, uintptr_t caller) {
    tries_left = TRIES_AFTER_A_WAIT;
    sb_wait_finish(wait,
                   result == 0 || result == EOWNERDEAD ? SB_GOT_LOCK
                   : result == ETIMEDOUT               ? SB_GAVE_UP
                                                       : SB_NEVER_WAITED,
                   caller);
    return result;
}

#define WITH_CALLER(...) (uintptr_t caller, __VA_ARGS__)
#define PASSING_CALLER(...) (SB_CALLER, __VA_ARGS__)

/* Any failure of the attempt other than "busy" is left for the real call to report. The timed part
 * is a function of its own, so that the hook needs no frame. */
#define LOCK_HOOK(name, parameters, arguments, may_wait, attempt)                                  \
    SB_NOINLINE static int timed_##name WITH_CALLER parameters {                                   \
        if (!sb_next_is_ready()) return 0;                                                         \
        if (tries_left > 0) tries_left--;                                                          \
        const int tried = sb_contention_is_watched() ? (attempt) : EINVAL;                         \
        if (tried != EBUSY)                                                                        \
            return tried == 0 || tried == EOWNERDEAD ? tried : sb_next.name arguments;             \
        const sb_wait wait = sb_wait_begin(lock);                                                  \
        return after_wait(&wait, sb_next.name arguments, caller);                                  \
    }                                                                                              \
    SB_HOOK int name parameters {                                                                  \
        if (SB_UNLIKELY(!sb_next.is_ready || (sb_contention_is_watched() && (may_wait))))          \
            return timed_##name PASSING_CALLER arguments;                                          \
        return sb_next.name arguments;                                                             \
    }

#define TIMED_HOOKS(type, timed, clocked, attempt)                                                 \
    LOCK_HOOK(timed, (__typeof__(type) *lock, const struct timespec *deadline), (lock, deadline),  \
              is_valid(CLOCK_REALTIME, deadline), attempt)                                         \
    LOCK_HOOK(clocked, (__typeof__(type) *lock, clockid_t clock, const struct timespec *deadline), \
              (lock, clock, deadline), is_valid(clock, deadline), attempt)

LOCK_HOOK(pthread_mutex_lock, (pthread_mutex_t * lock), (lock), tries_left > 0 || looks_busy(lock),
          try_mutex(lock))
LOCK_HOOK(pthread_rwlock_rdlock, (pthread_rwlock_t * lock), (lock),
          tries_left > 0 || looks_held(lock, HAS_WRITER), try_rwlock(lock, HAS_WRITER))
LOCK_HOOK(pthread_rwlock_wrlock, (pthread_rwlock_t * lock), (lock),
          tries_left > 0 || looks_held(lock, ANYONE), try_rwlock(lock, ANYONE))
TIMED_HOOKS(pthread_mutex_t, pthread_mutex_timedlock, pthread_mutex_clocklock, try_mutex(lock))
TIMED_HOOKS(pthread_rwlock_t, pthread_rwlock_timedrdlock, pthread_rwlock_clockrdlock,
            try_rwlock(lock, HAS_WRITER))
TIMED_HOOKS(pthread_rwlock_t, pthread_rwlock_timedwrlock, pthread_rwlock_clockwrlock,
            try_rwlock(lock, ANYONE))

#define UNLOCK_HOOK(name, type)                                                                    \
    SB_NOINLINE static int blamed_##name(uintptr_t caller, __typeof__(type) *lock) {               \
        if (!sb_next_is_ready()) return 0;                                                         \
        const sb_release release = sb_release_begin(lock);                                         \
        const int result = sb_next.name(lock);                                                     \
        sb_release_finish(&release, caller);                                                       \
        return result;                                                                             \
    }                                                                                              \
    SB_HOOK int name(__typeof__(type) *lock) {                                                     \
        if (SB_UNLIKELY(!sb_next.is_ready || sb_release_matters(lock)))                            \
            return blamed_##name(SB_CALLER, lock);                                                 \
        return sb_next.name(lock);                                                                 \
    }

UNLOCK_HOOK(pthread_mutex_unlock, pthread_mutex_t)
UNLOCK_HOOK(pthread_rwlock_unlock, pthread_rwlock_t)

/* In both glibc and musl, C11's mutex is the pthread one, with these other results. */
static int as_in_c11(int result) {
    enum { SUCCESS, BUSY, ERROR, NO_MEMORY, TIMED_OUT };
    return result == 0           ? SUCCESS
           : result == EBUSY     ? BUSY
           : result == ENOMEM    ? NO_MEMORY
           : result == ETIMEDOUT ? TIMED_OUT
                                 : ERROR;
}

SB_HOOK int sb_mtx_lock(pthread_mutex_t *lock) __asm__("mtx_lock");
int sb_mtx_lock(pthread_mutex_t *lock) {
    const bool is_plain =
        sb_next.is_ready && !(sb_contention_is_watched() && (tries_left > 0 || looks_busy(lock)));
    return as_in_c11(is_plain ? sb_next.pthread_mutex_lock(lock)
                              : timed_pthread_mutex_lock(SB_CALLER, lock));
}

SB_HOOK int sb_mtx_unlock(pthread_mutex_t *lock) __asm__("mtx_unlock");
int sb_mtx_unlock(pthread_mutex_t *lock) {
    const bool is_plain = sb_next.is_ready && !sb_release_matters(lock);
    return as_in_c11(is_plain ? sb_next.pthread_mutex_unlock(lock)
                              : blamed_pthread_mutex_unlock(SB_CALLER, lock));
}

#if SB_IS_64_BIT
SB_HOOK int sb_mtx_timedlock(pthread_mutex_t *lock,
                             const struct timespec *deadline) __asm__("mtx_timedlock");
int sb_mtx_timedlock(pthread_mutex_t *lock, const struct timespec *deadline) {
    return as_in_c11(sb_next.is_ready && !is_valid(CLOCK_REALTIME, deadline)
                         ? sb_next.pthread_mutex_timedlock(lock, deadline)
                         : timed_pthread_mutex_timedlock(SB_CALLER, lock, deadline));
}
#endif
