/* session.h: one run of the profiler and its threads. Calls are serialised by the control lock.
 *
 * The keeper thread starts the others and outlives them. It alone shares the host's descriptors, so
 * it writes their log lines, and if the host's threads have all ended it is the one that exits. */
#pragma once

#include "config/config.h"

typedef struct sb_session sb_session;

/* Takes over the config. A child's session waits a moment before it does anything costly, since
 * most children only exec. `at_exit` must stop the session. There is one at a time. */
sb_session *sb_session_create(sb_config config, bool is_child, void (*at_exit)(void));
/* Only while stopped. */
void sb_session_destroy(sb_session *session);
/* In a forked child, this is all of the session that may be touched. */
sb_config sb_session_config(const sb_session *session);

/* A stopped session may be started again, and goes on with the same output file. Unless `may_wait`,
 * this returns before its threads have begun. */
stackbeat_status sb_session_start(sb_session *session, bool may_wait);
stackbeat_status sb_session_flush(sb_session *session);
/* Waits for libcurl to be loaded, if it is needed. Needs no lock. */
void sb_session_prepare_for_push(sb_session *session);
/* Waits until our files are open, and every library that would be loaded on first need is. */
void sb_session_prepare_for_confinement(sb_session *session);

/* True for a young child that has no sample yet. */
bool sb_session_has_nothing_to_export(const sb_session *session);
/* Says that the next stop is only a pause. */
void sb_session_expect_resume(sb_session *session);
/* Exports the last interval and waits for the threads, within the time allowed. Uses nothing but
 * atomics and waits. Returns false if they are still at work. */
bool sb_session_wind_down(sb_session *session);
/* If its threads have finished, joins them and returns true: the session is then stopped. */
bool sb_session_reap(sb_session *session);
