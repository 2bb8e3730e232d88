#include "runtime/hand_over.h"

#include "base/counters.h"
#include "base/log.h"
#include "children/ward.h"
#include "journal/writer.h"
#include "os/process.h"

/* What a child has posted has left its own journal, and must soon be in ours. */
#define MAIL_ROUND (100 * SB_MILLISECOND)
#define LONGEST_LOADING (50 * SB_MILLISECOND)

atomic_bool sb_has_helpers;

/* What a process holds at its end is worth a profile of its own. */
static bool has_states(const sb_config *config) {
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++)
        if ((config->profiles & SB_KIND_BIT(kind)) && sb_kinds[kind].state_columns) return true;
    return false;
}

void sb_family_begin(sb_family *self, sb_opening *opening) {
    self->opening = opening;
    sb_has_helpers = !has_states(opening->config) && sb_journal_has_keeper();
    self->may_be_helper =
        sb_has_helpers && !self->was_ward && sb_ancestor_has_thread(SB_KEEPER_NAME);
    /* Being loaded is much of a helper's life. Any more than this is an earlier program's. */
    if (self->may_be_helper && opening->first_cpu.process < LONGEST_LOADING)
        opening->first_cpu.process = 0;
}

bool sb_family_is_helper(const sb_family *self) {
    return self->may_be_helper && sb_clock_process_cpu() < SB_HELPER_CPU;
}

int64_t sb_family_look(sb_family *self, const sb_mail_round *round, sb_meter *meter) {
    /* What an orphan needs for its exit is loaded now, while that is safe. */
    if (self->was_ward && !sb_ward_check()) {
        self->was_ward = false;
        sb_exporter_prepare_sinks(0);
    }
    const int64_t cpu = sb_guardian_count_wards() > 0 ? sb_own_cpu() : 0;
    const bool awaits_mail = sb_guardian_collect(round);
    if (cpu > 0) meter->chores += sb_own_cpu() - cpu;
    return awaits_mail && sb_journal_is_open() ? sb_clock_now() + MAIL_ROUND : SB_NEVER;
}

void sb_family_mark(sb_family *self, sb_tallies *tallies, sb_occasion occasion) {
    tallies->is_handed_over =
        occasion == SB_EXIT && sb_family_is_helper(self) && sb_journal_has_keeper();
    self->may_be_helper = false;
    sb_tally *cpu = &tallies->of[SB_CPU];
    if (!tallies->is_handed_over || cpu->period == 0) return;
    /* The command adds up many helpers, and so needs what is too little to show in one. */
    const sb_frame markers[] = {sb_frame_marker(SB_MARKER_PROFILER),
                                sb_frame_marker(SB_MARKER_UNSAMPLED)};
    sb_tally_add(cpu, (sb_tally_key){0}, &markers[0], 1, (sb_values){{cpu->left_own}});
    sb_tally_add(cpu, (sb_tally_key){0}, &markers[1], 1, (sb_values){{cpu->left_unsampled}});
}

/* A ward that has lived an interval, or is asked for its profile, exports for itself if it can. But
 * a parent that answers requests needs all of its samples. */
static bool stays_a_ward(const sb_config *config, sb_occasion occasion) {
    return occasion == SB_EXIT || (occasion == SB_ROUTINE && config->listen) ||
           sb_exporter_is_barred();
}

sb_custody sb_family_hand_over(const sb_family *self, const sb_tallies *tallies,
                               sb_occasion occasion, bool is_in_journal) {
    const sb_config *config = self->opening->config;
    if (tallies->is_handed_over && is_in_journal) return SB_LEFT_IN_JOURNAL;
    if (sb_is_ward() && stays_a_ward(config, occasion) &&
        sb_ward_post_tallies(tallies, self->opening->engine, occasion >= SB_STOP, is_in_journal))
        return SB_POSTED;
    if (sb_is_ward() && config->listen && occasion == SB_ROUTINE) {
        sb_count(STACKBEAT_RESOURCE_FAILURES);
        sb_log(SB_LOG_WARN, "this child has too many stacks to hand over, so its parent's answers "
                            "lack it from now on; it can be asked by its own process id");
    }
    sb_ward_leave();
    return SB_STILL_OURS;
}
