/* lifecycle.h: what the profiler does at the turning points of the host's life. The OS layer calls
 * these; runtime/lifecycle.c also has the control calls of the public API. */
#pragma once

#include "config/config.h"

typedef stackbeat_status sb_preparation(void *context, sb_config *config);
stackbeat_status sb_lifecycle_start(sb_preparation *prepare, void *context, bool may_wait);
/* Loads libcurl while the TLS library that it may share with the host is still usable. */
void sb_lifecycle_before_exit(void);
void sb_lifecycle_exit(void);
/* For an exit that runs no handlers. May be called from a signal handler or a vfork child. */
void sb_lifecycle_abrupt_exit(void);

void sb_lifecycle_before_fork(void);
void sb_lifecycle_in_parent(void);
void sb_lifecycle_in_child(bool (*may_start_threads)(void));

bool sb_lifecycle_is_running(void);
void sb_lifecycle_prepare_for_confinement(void);

/* Ends our threads, for a call that needs the host to be alone. If this returns true, the same
 * thread must call resume. */
bool sb_lifecycle_pause(void);
void sb_lifecycle_resume(void);
