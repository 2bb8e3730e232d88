#include "kinds/child_states.h"

#include "base/counters.h"

typedef struct entry {
    sb_values states;
    uint32_t source;
    uint32_t sample; /* in the book's tally, or SB_NONE */
} entry;

static entry *end_of(const sb_child_states *states) {
    return states->entries.size ? (entry *)(void *)(states->entries.data + states->entries.size)
                                : NULL;
}

#define FOR_EACH(at, states)                                                                       \
    for (entry * (at) = (states)->entries.size ? SB_ITEMS(&(states)->entries, entry) : NULL;       \
         (at) != end_of(states); (at)++)

void sb_child_states_forget(sb_child_states *states, uint32_t source) {
    size_t kept = 0;
    FOR_EACH(at, states) {
        if (at->source != source) SB_ITEMS(&states->entries, entry)[kept++] = *at;
    }
    states->entries.size = kept * sizeof(entry);
}

void sb_child_states_adopt(sb_child_states *states, sb_tally *tally,
                           const sb_child_sample *sample) {
    entry added = {sample->values, sample->source, sb_tally_adopt(tally, sample, sample->values)};
    for (size_t i = 0; i < SB_MAX_VALUES; i++)
        if (!(sb_kinds[sample->kind].state_columns >> i & 1)) added.states.of[i] = 0;
    if (sb_values_any(&added.states) && !sb_buffer_append(&states->entries, &added, sizeof added))
        sb_count_shortage("some of a child's memory is missing from a profile");
}

void sb_child_states_restate(const sb_child_states *states, sb_tally *tally) {
    for (uint32_t id = 0; id < tally->samples.count; id++)
        for (size_t i = 0; i < SB_MAX_VALUES; i++)
            if (sb_kinds[tally->kind].state_columns >> i & 1) sb_tally_values(tally, id)->of[i] = 0;
    FOR_EACH(at, states) {
        if (at->sample != SB_NONE) sb_values_add(sb_tally_values(tally, at->sample), &at->states);
    }
}

void sb_child_states_carry(sb_child_states *states, const sb_tally *from, sb_tally *to) {
    if (!to) sb_buffer_free(&states->entries);
    FOR_EACH(at, states) at->sample = sb_tally_carry_on(to, from, at->sample);
}
