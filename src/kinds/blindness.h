/* blindness.h: says once why a profile is empty. */
#pragma once

#include "kinds/tally.h"

/* On any thread, even in a hook. The kind cannot see `what`; with a NULL remedy it can after all.
 * Both must last. */
void sb_blindness_note(sb_kind kind, const char *what, const char *remedy);

/* As an interval closes. Says nothing if the tally has reports. */
void sb_blindness_tell(const sb_tally *tally);
