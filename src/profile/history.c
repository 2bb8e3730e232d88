/* The parts of profile.h that join its samples to its timeline. */
#include "profile/profile.h"

void sb_profile_add_history(sb_profile *profile, uint32_t sample, sb_history history) {
    for (sb_mark mark;
         profile->has_times && sample != SB_NONE && sb_history_next(&history, &mark);) {
        mark.sample = sample;
        sb_timeline_add(&profile->timeline, mark);
    }
}

sb_history sb_profile_history(const sb_profile *profile, uint32_t sample) {
    sb_history history = {.rest = sb_mark_of(profile->start, profile->start + profile->duration,
                                             sb_kinds[profile->kind].is_timed,
                                             sb_profile_values(profile, sample))};
    history.marks = sb_timeline_of(&profile->timeline, sample, &history.count);
    return history;
}
