/* windows.h: gathers the samples for each question, and takes none from the books.
 *
 * A cut is a moment at which the books are brought up to date. A window is what they hold at its
 * last cut, plus the intervals that have closed meanwhile, less what they held at its first.
 * Collector only. */
#pragma once

#include "kinds/books.h"
#include "serve/question.h"

/* As this process begins to answer. Frees nothing that it finds: in a forked child that is the
 * parent's. */
void sb_windows_reset(void);
void sb_windows_free(void);

/* What the questions need, those that have only been asked included. */
sb_demand sb_windows_demand(void);
/* Whether any question is still with the collector or the exporter. */
bool sb_windows_are_busy(void);
/* When the next cut is due; SB_NEVER if none is. */
int64_t sb_windows_next_cut(void);
/* Decides which questions begin or end at the next cut. With `ends_all`, each ends as soon as it
 * can. */
void sb_windows_choose(int64_t now, bool ends_all);
void sb_windows_cut(const sb_books *books, unsigned silent_children, unsigned strays);
/* Call with each interval that closes. */
void sb_windows_add_interval(const sb_tallies *tallies);
