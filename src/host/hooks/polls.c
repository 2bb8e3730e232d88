/* Hooks for the calls in which event loops wait. They only note the time on each side. */
#undef _FORTIFY_SOURCE /* which would define some of them in the headers */
#include "host/hooks/next.h"
#include "kinds/stall/turns.h"

#include <errno.h>

#define POLL_HOOK(name, parameters, arguments)                                                     \
    SB_HOOK int name parameters {                                                                  \
        if (!sb_next_is_ready() || !sb_next.name) return errno = ENOSYS, -1;                       \
        if (!atomic_load_explicit(&sb_stall_threshold, memory_order_relaxed))                      \
            return sb_next.name arguments;                                                         \
        sb_turn_end(SB_CALLER, #name[0] == 'e');                                                   \
        const int result = sb_next.name arguments;                                                 \
        sb_turn_begin();                                                                           \
        return result;                                                                             \
    }

POLL_HOOK(epoll_wait, (int file, struct epoll_event *events, int count, int timeout),
          (file, events, count, timeout))
POLL_HOOK(epoll_pwait,
          (int file, struct epoll_event *events, int count, int timeout, const sigset_t *mask),
          (file, events, count, timeout, mask))
POLL_HOOK(poll, (struct pollfd * files, nfds_t count, int timeout), (files, count, timeout))
#ifdef __GLIBC__
POLL_HOOK(__poll_chk, (struct pollfd * files, nfds_t count, int timeout, size_t size),
          (files, count, timeout, size))
#endif

#if SB_IS_64_BIT
POLL_HOOK(epoll_pwait2,
          (int file, struct epoll_event *events, int count, const struct timespec *timeout,
           const sigset_t *mask),
          (file, events, count, timeout, mask))
POLL_HOOK(ppoll,
          (struct pollfd * files, nfds_t count, const struct timespec *timeout,
           const sigset_t *mask),
          (files, count, timeout, mask))
POLL_HOOK(select, (int count, fd_set *in, fd_set *out, fd_set *faulty, struct timeval *timeout),
          (count, in, out, faulty, timeout))
POLL_HOOK(pselect,
          (int count, fd_set *in, fd_set *out, fd_set *faulty, const struct timespec *timeout,
           const sigset_t *mask),
          (count, in, out, faulty, timeout, mask))
#ifdef __GLIBC__
POLL_HOOK(__ppoll_chk,
          (struct pollfd * files, nfds_t count, const struct timespec *timeout,
           const sigset_t *mask, size_t size),
          (files, count, timeout, mask, size))
#endif
#endif
