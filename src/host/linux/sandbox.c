/* The wrapper of prctl, by which a host confines itself with a seccomp filter. */
#include "base/log.h"
#include "host/linux/fatal_signals.h"
#include "host/linux/wrappers.h"
#include "os/linux/filter.h"
#include "runtime/lifecycle.h"

#include <errno.h>
#include <sys/syscall.h>

enum { SET_SECCOMP = 22, SET_NO_NEW_PRIVS = 38 };
enum { STRICT_MODE = 1, FILTER_MODE = 2 };
enum { WAKE_PRIVATE = 129 };

/* A call without which the next sample, or the exit, would kill the host; or NULL. */
static const char *forbidden_call(unsigned long mode, unsigned long program) {
    if (mode == FILTER_MODE && !sb_filter_lets_through(program, SYS_rt_sigreturn, 0))
        return "rt_sigreturn";
    if (mode == STRICT_MODE ||
        (mode == FILTER_MODE && !sb_filter_lets_through(program, SYS_futex, WAKE_PRIVATE)))
        return "futex";
    return NULL;
}

static void make_way(int option, unsigned long mode, unsigned long program) {
    const int saved_errno = errno;
    const char *call = option == SET_SECCOMP ? forbidden_call(mode, program) : NULL;
    if (call) {
        sb_log(SB_LOG_WARN,
               "profiling of this process ends here, since its seccomp filter forbids %s", call);
        sb_lifecycle_retire();
        sb_fatal_signals_release();
    } else {
        sb_lifecycle_before_filter();
    }
    errno = saved_errno;
}

int sb_wrap_prctl(int option, unsigned long first, unsigned long second, unsigned long third,
                  unsigned long fourth) {
    /* The second comes before a filter that a bare system call installs, as libseccomp's. */
    if ((option == SET_SECCOMP || option == SET_NO_NEW_PRIVS) &&
        sb_lifecycle_state() != SB_STATE_DORMANT)
        make_way(option, first, second);
    /* On ppc64 the caller of a variadic function must make room for its arguments. */
    int (*original)(int, ...) = (int (*)(int, ...))(void (*)(void))sb_libc()->prctl;
    return original(option, first, second, third, fourth);
}
