/* times.h: the ends of a range of time, as people type them. */
#pragma once

#include "base/common.h"

typedef enum sb_time_base {
    SB_NO_TIME,
    SB_AFTER_START,
    SB_BEFORE_END,
    SB_TIME_OF_DAY,
    SB_UNIX_TIME
} sb_time_base;

typedef struct sb_time {
    sb_time_base base;
    int64_t amount;
} sb_time;

#define SB_TIMES_ACCEPTED                                                                          \
    "a duration from the start such as 2.5s, one before the end such as -10s, or a clock time "    \
    "such as 14:03:07 or 2026-05-01T14:03:07Z"

bool sb_time_parse(const char *text, sb_time *out);
/* As a Unix time, among profiles with this start and end. Gives `otherwise` for no time. */
int64_t sb_time_resolve(sb_time time, int64_t began, int64_t ended, int64_t otherwise);

#define SB_TIME_SIZE 32
/* In local time, to the millisecond, in a form that can be parsed. */
void sb_time_show(int64_t time, char out[SB_TIME_SIZE]);
