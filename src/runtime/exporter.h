/* exporter.h: the thread that names an interval's frames and hands the profile to the sinks. It is
 * apart from the collector so that a slow disk or a huge binary never delays draining. */
#pragma once

#include "export/sink.h"
#include "kinds/tally.h"
#include "serve/question.h"

/* On a host thread, as for a sink. */
void sb_exporter_init(const sb_sink_setup *setup);

/* On the collector, as for a sink. Pause or finish follows a start, even one that fails. */
void sb_exporter_open(void);
void sb_exporter_close(void);
int sb_exporter_start(sb_event *on_idle);
void sb_exporter_pause(void);
void sb_exporter_finish(void);

bool sb_exporter_is_busy(void);
/* These four only while it is not. */
bool sb_exporter_is_barred(void); /* from every destination */
void sb_exporter_answer(sb_question *question);
void sb_exporter_save(void); /* what sb_saving_gather has gathered */
typedef enum sb_custody { SB_STILL_OURS, SB_POSTED, SB_LEFT_IN_JOURNAL } sb_custody;
/* `ticket` is the last flush that the tallies answer. Only what is still ours reaches the sinks. */
void sb_exporter_submit(const sb_tallies *tallies, unsigned ticket, bool is_awaited,
                        sb_custody custody);

/* Bounds the work of stopping. */
void sb_exporter_set_deadline(int64_t deadline);
/* Loads and opens now what reading debug information and writing would on first need. */
void sb_exporter_prepare_for_confinement(int64_t deadline);

/* The rest is for any thread, even while the run ends or another begins. */

/* Rises with each flush. */
extern atomic_uint sb_last_ticket;
/* Waits until the ticket's profile has reached the sinks, and until they have delivered it. */
bool sb_exporter_wait(unsigned ticket, int64_t deadline, int64_t delivery_deadline);
void sb_exporter_prepare_sinks(int64_t deadline);
