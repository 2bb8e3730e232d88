/* lifecycle.h: the profiler's states, and the events of the host's life that move it between them.
 * docs/architecture.md has the table. All of these leave errno alone. */
#pragma once

#include "runtime/session.h"

typedef enum sb_state {
    SB_STATE_DORMANT,
    SB_STATE_RUNNING,
    SB_STATE_PAUSED,
    SB_STATE_STOPPING,
    SB_STATE_ABANDONED, /* told to stop, but its threads had not finished in time */
    SB_STATE_COUNT
} sb_state;

/* Dormant in a child that was made without the fork handlers, and so has none of our threads. */
sb_state sb_lifecycle_state(void);

/* `prepare` runs under no lock, and not at all if the profiler is running. */
typedef stackbeat_status sb_preparation(void *context, sb_config *config);
stackbeat_status sb_lifecycle_start(sb_preparation *prepare, void *context, bool may_wait);
stackbeat_status sb_lifecycle_flush(void);
stackbeat_status sb_lifecycle_save_recent(const char *path, int64_t duration); /* as a flush */
stackbeat_status sb_lifecycle_stop(void);

/* Stops of our own accord. Like an exit, it may leave a child's samples to its parent. */
void sb_lifecycle_retire(void);
void sb_lifecycle_exit(void);
/* For an exit that runs no handlers. May be called from a signal handler or a vfork child. */
void sb_lifecycle_abrupt_exit(void);

/* Ends our threads, for a call that needs the host to be alone. If this returns true, the same
 * thread must call resume. */
bool sb_lifecycle_pause(sb_pause_scope scope);
void sb_lifecycle_resume(void);

void sb_lifecycle_before_fork(void);
void sb_lifecycle_in_parent(void);
void sb_lifecycle_in_child(bool (*may_start_threads)(void));

/* These change no state. */

/* A young child leaves its samples to its parent. May be called as an abrupt exit may. */
void sb_lifecycle_before_exec(void);
/* The calling thread may be about to get a seccomp filter. */
void sb_lifecycle_before_filter(void);
/* Loads libcurl while the TLS library that it may share with the host is still usable. */
void sb_lifecycle_before_exit(void);
void sb_lifecycle_before_change_of_user(void);
/* Loads all that the last profile will need. */
void sb_lifecycle_before_destructors(void);
void sb_lifecycle_prepare_for_confinement(void);
