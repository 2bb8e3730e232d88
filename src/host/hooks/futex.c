/* The hook for syscall, through which Rust, parking_lot, Abseil and libstdc++ reach futexes. */
#include "host/hooks/forward.h"
#include "host/hooks/lock_sites.h"
#include "kinds/lock/contention.h"

#include <errno.h>
#include <sys/syscall.h>

#if SB_CAN_FORWARD
enum { WAIT = 0, WAKE = 1, WAIT_BITSET = 9, WAKE_BITSET = 10, COMMAND_MASK = 127 };

static long on_wait(long number, void *word, long operation, long value, long timeout, long other,
                    long mask) {
    if (!sb_is_waiting_for_lock(SB_CALLER))
        return sb_next.syscall(number, word, operation, value, timeout, other, mask);
    const sb_wait wait = sb_wait_begin(word);
    const long result = sb_next.syscall(number, word, operation, value, timeout, other, mask);
    sb_wait_finish(&wait,
                   result == 0                            ? SB_GOT_LOCK
                   : errno == ETIMEDOUT || errno == EINTR ? SB_GAVE_UP
                                                          : SB_NEVER_WAITED,
                   SB_CALLER);
    return result;
}

static long on_wake(long number, void *word, long operation, long count, long unused, long other,
                    long mask) {
    const sb_release release = sb_release_begin(word);
    sb_release_finish(&release, SB_CALLER);
    return sb_next.syscall(number, word, operation, count, unused, other, mask);
}

static long before_we_are_ready(void) {
    errno = ENOSYS;
    return -1;
}

SB_CHOOSER uintptr_t sb_choose_syscall(long number, const void *word, int operation);
uintptr_t sb_choose_syscall(long number, const void *word, int operation) {
    if (SB_UNLIKELY(!sb_next.syscall) && !sb_next_resolve()) return (uintptr_t)before_we_are_ready;
    if (number != SYS_futex || !sb_contention_is_watched()) return (uintptr_t)sb_next.syscall;
    const int command = operation & COMMAND_MASK;
    if (command == WAIT || command == WAIT_BITSET) return (uintptr_t)on_wait;
    return (command == WAKE || command == WAKE_BITSET) && sb_release_matters(word)
               ? (uintptr_t)on_wake
               : (uintptr_t)sb_next.syscall;
}

SB_FORWARD(syscall, sb_choose_syscall)
#endif
