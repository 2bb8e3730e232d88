/* registry.h: the threads that have made themselves known. A thread leaves as it ends, under a lock
 * that every use of its pthread_t or clock holds, so neither is ever stale. */
#pragma once

#include "os/thread.h"

#include <pthread.h>

/* What activity.h remembers. Starts as zeros. */
typedef struct sb_activity_history {
    int64_t looked_at, cpu; /* at the last judgement */
    int64_t watched_cpu;    /* when it was last watched across a nap */
    bool was_running;
} sb_activity_history;

typedef struct sb_member {
    _Atomic sb_thread_id id; /* 0 once it has ended */
    bool is_open;            /* keeps the place from being reused */
    pthread_t thread;
    uintptr_t clock;
    sb_stack_bounds stack;
    sb_activity_history history; /* the sampling thread's */
} sb_member;

/* These are for the sampling thread. */

void sb_registry_list(void (*visit)(sb_thread_id thread));
/* Whether the thread that loaded the library, presumably the first, has ended. */
bool sb_registry_first_has_ended(void);

sb_member *sb_member_open(sb_thread_id thread); /* or NULL */
void sb_member_close(sb_member *member);

/* Keeps the thread from ending until sb_member_release. False if it has, or at the deadline. */
bool sb_member_hold(const sb_member *member, int64_t deadline);
void sb_member_release(void);

int64_t sb_member_cpu(const sb_member *member); /* negative once it has ended */
