#include "journal/gathering.h"

#include "profile/copy.h"

#include <inttypes.h>
#include <string.h>

#define MOST_SERVICES 256
#define MOST_MAPPINGS 1024
#define LARGE (16 * SB_MIB)

static void copy_pairs(sb_identity *identity, sb_pairs *to, const sb_pairs *from) {
    for (size_t i = 0; i < from->count; i++)
        sb_identity_add(identity, to, from->items[i].key, from->items[i].value);
}

static bool are_equal(const sb_pairs *first, const sb_pairs *second) {
    for (size_t i = 0; first->count == second->count && i < first->count; i++)
        if (strcmp(first->items[i].key, second->items[i].key) != 0 ||
            strcmp(first->items[i].value, second->items[i].value) != 0)
            return false;
    return first->count == second->count;
}

static sb_helpers_sum *sum_for(sb_gathering *gathering, const sb_replayed *run) {
    const sb_identity *from = &run->identity;
    sb_helpers_sum *sums = SB_ITEMS(&gathering->sums, sb_helpers_sum);
    const size_t count = SB_ITEM_COUNT(&gathering->sums, sb_helpers_sum);
    for (size_t i = 0; i < count; i++) {
        const sb_identity *known = &sums[i].total.identity;
        if (!known->memory.failed && sums[i].total.kinds == run->kinds &&
            strcmp(known->service, from->service) == 0 && are_equal(&known->user, &from->user))
            return &sums[i];
    }
    sb_helpers_sum *added =
        count < MOST_SERVICES ? sb_buffer_extend(&gathering->sums, sizeof *added) : NULL;
    if (!added) return NULL;
    sb_identity *to = &added->total.identity;
    added->total.kinds = run->kinds;
    to->process_id = from->process_id;
    to->service = sb_arena_format(&to->memory, "%s", from->service);
    copy_pairs(to, &to->user, &from->user);
    copy_pairs(to, &to->resource, &from->resource);
    copy_pairs(to, &to->series, &from->series);
    return to->memory.failed ? NULL : added;
}

/* Each process has had a file's code at an address of its own. 0 if there is no place for it. */
static uint32_t place_mapping(sb_replayed *total, const sb_replayed *run, uint32_t from) {
    sb_profile *to = &total->dictionary;
    const sb_file_signs signs = SB_ITEMS(&run->signs, sb_file_signs)[from];
    sb_mapping mapping = *sb_profile_mapping(&run->dictionary, from);
    mapping.path =
        sb_profile_add_string(to, sb_slice_of(sb_profile_string(&run->dictionary, mapping.path)));
    mapping.build_id = sb_profile_add_string(
        to, sb_slice_of(sb_profile_string(&run->dictionary, mapping.build_id)));
    const uint32_t count = to->mappings.count;
    for (uint32_t id = 1; id < count && !to->failed; id++) {
        const sb_mapping *known = sb_profile_mapping(to, id);
        const sb_file_signs *its = &SB_ITEMS(&total->signs, sb_file_signs)[id];
        if (known->path == mapping.path && known->build_id == mapping.build_id &&
            known->start - known->bias == mapping.start - mapping.bias &&
            its->witness == signs.witness && its->modified == signs.modified)
            return id;
    }
    if (count >= MOST_MAPPINGS || !sb_buffer_reserve(&total->signs, sizeof signs) ||
        sb_profile_add_mapping(to, &mapping) != count)
        return 0;
    sb_buffer_append(&total->signs, &signs, sizeof signs);
    return count;
}

/* Remainders have no labels, and stay without, since some are negative and only their sum is true.
 */
static uint32_t with_process_id(sb_replayed *run, uint32_t set) {
    sb_profile *dictionary = &run->dictionary;
    char text[24];
    sb_format(text, sizeof text, "%" PRId64, run->identity.process_id);
    const sb_label added = {sb_profile_add_string(dictionary, sb_slice_of(SB_CHILD_PID_LABEL)),
                            sb_profile_add_string(dictionary, sb_slice_of(text))};
    sb_label labels[SB_REPLAY_LABELS];
    size_t count = 0;
    const sb_label *own = sb_profile_labels(dictionary, set, &count);
    if (count == 0 || count == SB_REPLAY_LABELS) return set;
    for (size_t i = 0; i < count; i++) {
        if (own[i].key == added.key) return set;
        labels[i] = own[i];
    }
    labels[count] = added;
    return sb_profile_add_labels(dictionary, labels, count + 1);
}

static void add_page(sb_profile *to, sb_replayed *run, sb_kind kind, sb_copier *copier,
                     bool omits_pids) {
    sb_profile *page = &run->pages[kind];
    sb_timeline_sort(&page->timeline);
    to->has_times = to->has_times || page->has_times;
    const int64_t end = SB_MAX(to->start + to->duration, page->start + page->duration);
    to->kind = kind;
    to->start = to->start ? SB_MIN(to->start, page->start) : page->start;
    to->duration = SB_MIN(end - to->start, SB_LARGEST_SUM);
    to->period = page->period;
    to->stacks_taken += page->stacks_taken;
    for (uint32_t id = 0; id < page->samples.count; id++) {
        sb_sample sample = *sb_profile_sample(page, id);
        if (!omits_pids) sample.labels = with_process_id(run, sample.labels);
        const uint32_t copy =
            sb_profile_add_sample(to, sb_copy_parts(copier, sample), sb_profile_values(page, id));
        sb_profile_add_history(to, copy, sb_profile_history(page, id));
    }
    if (to->failed) copier->to->failed = true;
}

bool sb_gathering_add(sb_gathering *gathering, sb_replayed *run, bool trusts_all_files) {
    sb_helpers_sum *sum = sum_for(gathering, run);
    if (!sum || run->dictionary.mappings.count > MOST_MAPPINGS) return false;
    sb_replayed *total = &sum->total;
    if (total->dictionary.strings.count == 0) {
        sb_replayed_begin(total, 0);
        sum->trusts_all_files = true;
    }
    if (total->dictionary.failed || run->gross > SB_LARGEST_SUM - total->gross) return false;
    uint32_t mapping_ids[MOST_MAPPINGS] = {0};
    for (uint32_t id = 1; id < run->dictionary.mappings.count; id++) {
        mapping_ids[id] = place_mapping(total, run, id);
        if (mapping_ids[id] == 0) return false;
    }
    sb_copier copier = {&total->dictionary, &run->dictionary, .mapping_ids = mapping_ids};
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++)
        add_page(&total->pages[kind], run, kind, &copier, gathering->omits_pids);
    sb_copier_end(&copier);
    total->gross += run->gross;
    total->interval = 1;
    total->is_handed_over = true;
    sum->trusts_all_files = sum->trusts_all_files && trusts_all_files;
    return true;
}

bool sb_gathering_is_large(const sb_gathering *gathering) {
    size_t memory = 0;
    for (size_t i = 0; i < SB_ITEM_COUNT(&gathering->sums, sb_helpers_sum); i++)
        memory += sb_replayed_memory(&SB_ITEMS(&gathering->sums, sb_helpers_sum)[i].total);
    return memory > LARGE;
}

void sb_gathering_empty(sb_gathering *gathering, void (*visit)(void *context, sb_helpers_sum *sum),
                        void *context) {
    for (size_t i = 0; i < SB_ITEM_COUNT(&gathering->sums, sb_helpers_sum); i++) {
        sb_helpers_sum *sum = &SB_ITEMS(&gathering->sums, sb_helpers_sum)[i];
        if (sum->total.interval) visit(context, sum);
        sb_replayed_begin(&sum->total, 0);
        sum->trusts_all_files = true;
    }
}

void sb_gathering_free(sb_gathering *gathering) {
    for (size_t i = 0; i < SB_ITEM_COUNT(&gathering->sums, sb_helpers_sum); i++)
        sb_replayed_free(&SB_ITEMS(&gathering->sums, sb_helpers_sum)[i].total);
    sb_buffer_free(&gathering->sums);
}
