/* exporter.h: the thread that names an interval's frames and hands the profile to the sinks. It is
 * apart from the collector so that a slow disk or a huge binary never delays draining. */
#pragma once

#include "base/tasks.h"
#include "export/file_sink.h"
#include "export/push/sender.h"
#include "kinds/tally.h"
#include "symbol/symbolizer.h"

typedef struct sb_exporter {
    const sb_config *config;
    sb_task task;
    sb_event wake;
    sb_event *on_idle;
    atomic_bool is_busy; /* while set, `tallies` and `ticket` are the thread's */
    sb_tallies tallies;
    unsigned ticket;
    atomic_bool is_stopping;
    atomic_uint preparations_wanted;
    sb_progress prepared;
    sb_progress exported; /* the last ticket that has reached the sinks */

    bool has_identity;
    sb_identity identity;
    sb_symbolizer symbolizer;
    sb_file_sink files;
    sb_sender sender;
} sb_exporter;

/* `exporter` must be zeroed. */
void sb_exporter_init(sb_exporter *exporter, const sb_config *config, bool is_child);
void sb_exporter_free(sb_exporter *exporter);

/* On the collector. Start returns 0 or an error number, and stop follows it in either case. A
 * stopped exporter may be started again. `at_exit` is as for sb_libcurl_load. */
int sb_exporter_start(sb_exporter *exporter, sb_event *on_idle, void (*at_exit)(void));
void sb_exporter_submit(sb_exporter *exporter, const sb_tallies *tallies,
                        unsigned ticket); /* if not busy */
void sb_exporter_stop(sb_exporter *exporter);

/* On any thread. */

/* Bounds the work of stopping; SB_NEVER lifts the bound. */
void sb_exporter_set_deadline(sb_exporter *exporter, int64_t deadline);
/* Waits until the ticket's profile is written and pushed. */
bool sb_exporter_wait(sb_exporter *exporter, unsigned ticket, int64_t file_deadline,
                      int64_t push_deadline);
/* Loads now what reading debug information would load on first need. */
void sb_exporter_prepare_symbols(sb_exporter *exporter, int64_t deadline);
