#include "journal/pace.h"

#include "sample/recorder.h"

/* The promise is 200 ms, and waking and writing take some of it. */
#define LONGEST_GAP (190 * SB_MILLISECOND)
#define SHORTEST_GAP (60 * SB_MILLISECOND)

bool sb_pace_is_due(sb_pace *pace, bool has_drained_any, int64_t now, int64_t next_wake) {
    const bool was_woken = pace->is_quiet && !sb_recorder_awaits_news();
    if (was_woken) pace->is_quiet = false;
    pace->has_news = pace->has_news || was_woken || has_drained_any;
    const int64_t deadline = pace->last_write + LONGEST_GAP;
    /* Being awake anyway, write now rather than wake for it. */
    if (now < deadline && (next_wake <= deadline || now < pace->last_write + SHORTEST_GAP))
        return false;
    if (!pace->has_news && !pace->is_quiet) {
        sb_recorder_ask_for_news();
        pace->is_quiet = true;
    }
    pace->has_news = false;
    pace->last_write = now;
    return true;
}

int64_t sb_pace_deadline(const sb_pace *pace) {
    return pace->is_quiet && !pace->has_news ? SB_NEVER : pace->last_write + LONGEST_GAP;
}
