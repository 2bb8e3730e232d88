/* timespec.h: conversions between nanoseconds and the POSIX time structure. */
#pragma once

#include "base/common.h"

#include <time.h>

SB_SIGNAL_SAFE static inline struct timespec sb_to_timespec(int64_t time) {
    return (struct timespec){.tv_sec = (time_t)(time / SB_SECOND),
                             .tv_nsec = (long)(time % SB_SECOND)};
}

/* A macro, since the times of a file have a type of their own on AIX. */
#define sb_from_timespec(time) ((int64_t)(time).tv_sec * SB_SECOND + (time).tv_nsec)

/* Negative if the clock does not exist. */
SB_SIGNAL_SAFE int64_t sb_read_clock(clockid_t clock);

/* Has clocks read through this function from now on. */
typedef int sb_clock_reader(clockid_t clock, struct timespec *out);
void sb_clock_read_through(sb_clock_reader *reader);
