/* snapshot.h: stops one thread, copies it, lets it go, and only then unwinds. */
#pragma once

#include "os/suspend.h"
#include "sample/context.h"
#include "unwind/walk.h"

typedef struct sb_still {
    sb_activity activity;
    sb_context_copy context;
    sb_cursor cursor; /* over a copy that lasts until the next call */
    bool is_whole;    /* the copy reaches the top of the stack */
} sb_still;

/* `out->activity` is what is known beforehand. False if the thread has ended, refused, or did not
 * stop in time; it is running again in any case. */
bool sb_snapshot_take(sb_target *target, sb_still *out);
/* Finishes a walk that began at the still's cursor. */
sb_walk_end sb_snapshot_walk(const sb_still *still, sb_walk *walk);
