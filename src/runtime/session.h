/* session.h: one run of the profiler, and its threads. There is one at a time. Unless a call says
 * otherwise, its caller holds the control lock.
 *
 * The keeper thread starts the others and outlives them. It alone shares the host's descriptors, so
 * it writes their log lines, and if the host's threads have all ended it is the one that exits. */
#pragma once

#include "config/config.h"
#include "kinds/child.h"

/* Takes over the config, and logs why it fails. `at_exit` must stop the session. Unless `may_wait`,
 * this returns before its threads have begun. */
stackbeat_status sb_session_start(sb_config config, bool may_wait, void (*at_exit)(void));
/* In a forked child, with the parent's settings. It waits a moment before it does anything costly,
 * since most children only exec. `since` is its thread's CPU time when our work there began. */
stackbeat_status sb_session_start_in_child(int64_t since);
/* True for a young child that has no sample yet. */
bool sb_session_has_nothing_to_export(void);
/* Before the exit handlers. False if another process is going to export for this one. */
bool sb_session_begin_exit(void);
/* Has a young ward leave its samples to its parent, with no thread's help, and run on. False if
 * only the collector can. May be called from a signal handler. */
bool sb_session_post(sb_child_fate fate);
int64_t sb_session_age(void);

/* Work asked of the threads. Waiting for it needs no lock, and may outlast the run. */
typedef struct sb_errand {
    unsigned number;
    int64_t delivery_deadline, deadline;
} sb_errand;

sb_errand sb_session_order_flush(void);
bool sb_session_await_flush(sb_errand flush);

/* sb_saving_await waits for it. */
stackbeat_status sb_session_order_saving(const char *path, int64_t duration, sb_errand *out);

/* These two use nothing but atomics and waits. */
sb_errand sb_session_order_stop(bool promises_delivery);
bool sb_session_await_stop(sb_errand stop);
/* If the threads have finished, joins them and returns true. */
bool sb_session_reap(void);
/* After that, or after giving up. */
void sb_session_free(void);

typedef enum sb_pause_scope {
    SB_PAUSE_KEEPER, /* so that no thread of ours shares the host's descriptors */
    SB_PAUSE_ALL
} sb_pause_scope;

/* Ends threads, and keeps all their work. Sampling goes on. False if they are still at work. */
bool sb_session_pause(sb_pause_scope scope, int64_t deadline);
/* 0, or an error number; the session then stays paused, all of it. */
int sb_session_resume(int64_t deadline);
/* Ends a paused session without its threads, and so loses its work. False if any is still there. */
bool sb_session_give_up(void);

/* Waits for what the sinks load on first need. Needs no lock. */
void sb_session_prepare_sinks(void);
/* Spares the calling thread the system calls that only a young child makes. */
void sb_session_prepare_for_filter(void);
/* Waits until the journal is open, if there is to be one. Needs no lock. */
void sb_session_open_journal(void);
/* Waits until our files are open, and every library that would be loaded on first need is. */
void sb_session_prepare_for_confinement(void);
