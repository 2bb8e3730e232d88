/* Hooks for semaphores. One is a lock to a thread that posts it and then waits for it again. To a
 * thread that only ever waits, it is a queue of work. */
#include "host/hooks/lock_sites.h"
#include "host/hooks/next.h"
#include "kinds/lock/contention.h"
#include "os/thread.h"

#include <errno.h>

#if SB_IS_64_BIT
#define REMEMBERED 8
static SB_THREAD_LOCAL const sem_t *last_posted[REMEMBERED];

static const sem_t **place_of(const sem_t *semaphore) {
    return &last_posted[sb_lock_hash((uintptr_t)semaphore) % REMEMBERED];
}

static int note_taking(const sem_t *semaphore, int result) {
    if (result == 0 && *place_of(semaphore) == semaphore) *place_of(semaphore) = NULL;
    return result;
}

static int wait_plainly(sem_t *semaphore, const struct timespec *deadline) {
    return deadline ? sb_next.sem_timedwait(semaphore, deadline) : sb_next.sem_wait(semaphore);
}

static void abandon(void *wait) {
    sb_wait_finish(wait, SB_NEVER_WAITED, 0);
}

SB_NOINLINE static int wait_timed(sem_t *semaphore, const struct timespec *deadline,
                                  uintptr_t caller) {
    sb_wait wait = sb_wait_begin(semaphore);
    volatile int result = 0;
    pthread_cleanup_push(abandon, &wait);
    result = wait_plainly(semaphore, deadline);
    pthread_cleanup_pop(false);
    sb_wait_finish(&wait,
                   result == 0       ? SB_GOT_LOCK
                   : errno == EINVAL ? SB_NEVER_WAITED
                                     : SB_GAVE_UP,
                   caller);
    return result;
}

SB_NOINLINE static int wait_watched(sem_t *semaphore, const struct timespec *deadline,
                                    uintptr_t caller) {
    int value = 0;
    const bool is_contended = sem_getvalue(semaphore, &value) == 0 && value <= 0 &&
                              (*place_of(semaphore) == semaphore || sb_is_lock_site(caller));
    return note_taking(semaphore, is_contended ? wait_timed(semaphore, deadline, caller)
                                               : wait_plainly(semaphore, deadline));
}

#define REQUIRE_NEXT()                                                                             \
    if (!sb_next_is_ready()) return errno = ENOSYS, -1

SB_HOOK int sem_wait(sem_t *semaphore) {
    REQUIRE_NEXT();
    return sb_contention_is_watched() ? wait_watched(semaphore, NULL, SB_CALLER)
                                      : sb_next.sem_wait(semaphore);
}

SB_HOOK int sem_timedwait(sem_t *restrict semaphore, const struct timespec *restrict deadline) {
    REQUIRE_NEXT();
    return sb_contention_is_watched() ? wait_watched(semaphore, deadline, SB_CALLER)
                                      : sb_next.sem_timedwait(semaphore, deadline);
}

SB_HOOK int sem_trywait(sem_t *semaphore) {
    REQUIRE_NEXT();
    return sb_contention_is_watched() ? note_taking(semaphore, sb_next.sem_trywait(semaphore))
                                      : sb_next.sem_trywait(semaphore);
}

SB_HOOK int sem_post(sem_t *semaphore) {
    REQUIRE_NEXT();
    if (sb_contention_is_watched()) *place_of(semaphore) = semaphore;
    if (!sb_release_matters(semaphore)) return sb_next.sem_post(semaphore);
    const sb_release release = sb_release_begin(semaphore);
    const int result = sb_next.sem_post(semaphore);
    sb_release_finish(&release, SB_CALLER);
    return result;
}
#endif
