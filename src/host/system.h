/* system.h: what each system supplies to connect the host's life to ours. Its events.c has the
 * rest: loading, forks and exit, and stackbeat_start, so that linking that brings them all. */
#pragma once

#include "base/common.h"

/* False for a program whose own malloc is, by the look of it, not made for threads. */
bool sb_host_allocator_is_shareable(void);

/* Whether the program has ThreadSanitizer, and we were built without it. */
bool sb_host_has_race_detector(void);

/* False under sanitizers that list threads. ThreadSanitizer kills a forked child that starts one,
 * and the others may have been forked with the list locked. */
bool sb_host_child_may_start_threads(void);

/* Makes the host's calls reach our wrappers, where there are any, if symbol lookup alone would not,
 * as when we were loaded by dlopen or as a dependency of a library. */
void sb_host_redirect_calls(void);

/* Arranges for sb_lifecycle_before_exit to run, if the calling thread is the one that exits, ahead
 * of every exit handler. It also runs if this thread merely ends. Only one that pushes needs that,
 * except where nothing can be loaded once destructors run. */
void sb_host_watch_early_exit(bool pushes);

/* From now on, a signal that asks the host to end and that it does not handle first runs
 * sb_lifecycle_abrupt_exit. False if this system cannot do that. */
bool sb_host_watch_fatal_signals(void);
