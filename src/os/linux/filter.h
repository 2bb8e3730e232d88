/* filter.h: foresees what a seccomp filter would do to a system call. */
#pragma once

#include "base/common.h"

/* `program` is a struct sock_fprog, as the host gives it. False only if the filter would kill, trap
 * or fail this call, with this second argument and zeros for the others. */
bool sb_filter_lets_through(uintptr_t program, long call, uint64_t second);
