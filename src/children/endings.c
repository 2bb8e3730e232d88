#include "children/endings.h"

#include "os/family.h"

/* An end may take this long, plus as long as the life before it, up to the second. */
#define USUAL_END (2 * SB_MILLISECOND)
#define LONGEST_END (20 * SB_MILLISECOND)

void sb_endings_hear(sb_endings *endings, const sb_child_report *report) {
    if (report->fate == SB_CHILD_EXECS) endings->has_stranger = true;
    if (report->fate != SB_CHILD_EXITS) return;
    endings->fresh += report->lifelong_cpu;
    endings->allowance += SB_MIN(USUAL_END + report->lifelong_cpu, LONGEST_END);
}

int64_t sb_endings_settle(sb_endings *endings, int64_t reaped) {
    const int64_t excess = endings->excess + reaped - endings->reaped - endings->fresh;
    const bool is_sound = reaped >= 0 && endings->reaped >= 0 && !endings->has_stranger &&
                          excess <= endings->allowance + SB_REAPED_CPU_STEP;
    const int64_t due = is_sound ? SB_MAX(SB_MIN(excess, endings->allowance), 0) : 0;
    /* Those that have just reported may not have been waited for yet. Earlier ones never will. */
    const int64_t owed = SB_MAX(SB_MIN(excess, 0), -endings->fresh - SB_REAPED_CPU_STEP);
    const bool awaits = is_sound && owed < 0 && endings->fresh > 0;
    *endings = (sb_endings){reaped, is_sound ? owed : 0,
                            .allowance = awaits ? SB_MIN(endings->allowance, LONGEST_END) : 0};
    return due;
}
