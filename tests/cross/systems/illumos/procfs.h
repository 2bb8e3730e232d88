#pragma once

typedef struct prusage {
    int pr_lwpid, pr_count;
    struct timespec pr_tstamp, pr_create, pr_term, pr_rtime, pr_utime, pr_stime, pr_ttime;
} prusage_t;

int double_open(const char *path, int flags);
#ifndef IN_DOUBLE
#define open double_open
#endif
