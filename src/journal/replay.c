#include "journal/replay.h"

#include "export/encode/label_names.h"
#include "journal.pb-c.h"

#include <string.h>

/* The reader may be a service, whose memory a journal that is built to swell must not take. */
#define MEMORY_LIMIT (96 * SB_MIB)
#define MOST_PROCESS_LABELS 512

typedef struct reader {
    sb_replayed now;
    bool has_process;
    sb_arena message;
    size_t allowance; /* for that */
} reader;

static void *allocate(void *context, size_t size) {
    reader *self = context;
    if (size >= self->allowance) return NULL;
    self->allowance -= SB_MIN(size + sizeof(uint64_t), self->allowance);
    return sb_arena_alloc(&self->message, 1, size);
}

static void leave_to_the_arena(void *context, void *block) {
    (void)context, (void)block;
}

static bool read_pairs(sb_identity *identity, sb_pairs *to, char *const *texts, size_t count) {
    if (count % 2 != 0 || count / 2 > MOST_PROCESS_LABELS) return false;
    for (size_t i = 0; i < count; i += 2) {
        char name[SB_LABEL_NAME_SIZE];
        sb_label_name_clean(texts[i], name);
        sb_identity_add(identity, to, to == &identity->series ? name : texts[i], texts[i + 1]);
    }
    return true;
}

static bool read_process(sb_replayed *out, const Sb__Journal__Process *process) {
    sb_identity *identity = &out->identity;
    identity->process_id = process->id;
    identity->service = sb_arena_format(&identity->memory, "%.256s", process->service);
    out->kinds = process->kinds;
    return process->id > 0 && process->id <= INT32_MAX && process->kinds >> SB_THREADS == 0 &&
           read_pairs(identity, &identity->user, process->user, process->n_user) &&
           read_pairs(identity, &identity->resource, process->resource, process->n_resource) &&
           read_pairs(identity, &identity->series, process->series, process->n_series) &&
           !identity->memory.failed;
}

static bool are_below(const uint32_t *ids, size_t count, uint32_t limit) {
    for (size_t i = 0; i < count; i++)
        if (ids[i] >= limit) return false;
    return true;
}

/* In these, an entry that repeats an earlier one would shift the ids of all later ones. */

static bool read_mappings(sb_replayed *out, const Sb__Journal__Record *record) {
    sb_profile *to = &out->dictionary;
    for (size_t i = 0; i < record->n_mappings; i++) {
        const Sb__Journal__Mapping *from = record->mappings[i];
        const sb_mapping mapping = {from->start,
                                    from->limit,
                                    from->file_offset,
                                    from->bias,
                                    from->path,
                                    from->build_id,
                                    .build_id_kind = SB_GNU_BUILD_ID};
        const sb_file_signs signs = {from->witness, from->modified_unix_ns};
        const uint32_t id = to->mappings.count;
        if (from->path >= to->strings.count || from->build_id >= to->strings.count ||
            sb_profile_add_mapping(to, &mapping) != id)
            return false;
        if (!sb_buffer_append(&out->signs, &signs, sizeof signs)) to->failed = true;
    }
    return true;
}

static bool read_names(sb_profile *to, const Sb__Journal__Record *record) {
    for (size_t i = 0; i < record->n_strings; i++) {
        const uint32_t id = to->strings.count;
        if (sb_profile_add_string(to, sb_slice_of(record->strings[i])) != id) return false;
    }
    if (record->n_functions % 3 != 0 ||
        !are_below(record->functions, record->n_functions, to->strings.count))
        return false;
    for (size_t i = 0; i < record->n_functions; i += 3) {
        const uint32_t *names = record->functions + i;
        const uint32_t id = to->functions.count;
        if (sb_profile_add_function(to, &(sb_function){names[0], names[1], names[2], 0}) != id)
            return false;
    }
    return true;
}

static bool read_locations(sb_profile *to, const Sb__Journal__Record *record) {
    if (record->n_locations % 4 != 0) return false;
    for (size_t i = 0; i < record->n_locations; i += 4) {
        const uint64_t *words = record->locations + i;
        const sb_location location = {
            words[0], (uint32_t)words[1], 1, {{(uint32_t)words[2], (uint32_t)words[3]}}};
        const uint32_t id = to->locations.count;
        if (words[1] >= to->mappings.count || words[2] == 0 || words[2] >= to->functions.count ||
            sb_profile_add_location(to, &location) != id)
            return false;
    }
    return true;
}

static bool read_stacks(sb_profile *to, const uint32_t *words, size_t count) {
    for (size_t at = 0; at < count; at += 1 + words[at]) {
        const uint32_t depth = words[at];
        const uint32_t id = to->stacks.count;
        if (depth >= count - at || depth > SB_REPLAY_DEPTH) return false;
        for (size_t i = 1; i <= depth; i++)
            if (words[at + i] == 0 || words[at + i] >= to->locations.count) return false;
        if (sb_profile_add_stack(to, words + at + 1, depth) != id) return false;
    }
    return true;
}

static bool read_contexts(sb_profile *to, const Sb__Journal__Record *record) {
    const uint32_t *words = record->label_sets;
    for (size_t at = 0; at < record->n_label_sets; at += 1 + words[at]) {
        sb_label labels[SB_REPLAY_LABELS];
        const uint32_t size = words[at];
        const uint32_t id = to->label_sets.count;
        if (size >= record->n_label_sets - at || size % 2 != 0 || size / 2 > SB_REPLAY_LABELS ||
            !are_below(words + at + 1, size, to->strings.count))
            return false;
        memcpy(labels, words + at + 1, size * sizeof *words);
        if (sb_profile_add_labels(to, labels, size / 2) != id) return false;
    }
    if (record->spans.len % sizeof(sb_span) != 0) return false;
    for (size_t at = 0; at < record->spans.len; at += sizeof(sb_span)) {
        const uint32_t id = to->spans.count;
        if (sb_profile_add_span(to, (const sb_span *)(record->spans.data + at)) != id) return false;
    }
    return true;
}

static bool read_marks(sb_profile *to, const Sb__Journal__Page *page, int64_t start) {
    to->has_times = page->has_times;
    for (size_t at = 0; at + SB_JOURNAL_MARK_SIZE <= page->n_marks; at += SB_JOURNAL_MARK_SIZE) {
        const int64_t *entry = page->marks + at;
        const sb_sample sample = {(uint32_t)entry[0], (uint32_t)entry[1], (uint32_t)entry[2]};
        const uint32_t id = sb_intern_find(&to->samples, &sample, sizeof sample);
        const uint64_t from = (uint64_t)start + (uint64_t)entry[3];
        if (id == SB_NONE) return false;
        sb_timeline_add(&to->timeline,
                        (sb_mark){(int64_t)from, (int64_t)(from + (uint64_t)entry[4]), entry[6],
                                  (uint32_t)entry[5], id});
    }
    return true;
}

static bool read_page(sb_replayed *out, const Sb__Journal__Page *page, int64_t start) {
    const sb_profile *ids = &out->dictionary;
    if (page->kind >= SB_KIND_COUNT || page->period <= 0 || page->period > SB_LARGEST_SUM ||
        page->n_changes % SB_CHANGE_SIZE != 0)
        return false;
    sb_profile *to = &out->pages[page->kind];
    to->period = page->period;
    to->stacks_taken = page->stacks_taken;
    for (size_t at = 0; at < page->n_changes; at += SB_CHANGE_SIZE) {
        const int64_t *change = page->changes + at;
        if (change[0] == 0 || (uint64_t)change[0] >= ids->stacks.count ||
            (uint64_t)change[1] >= ids->label_sets.count || (uint64_t)change[2] >= ids->spans.count)
            return false;
        sb_values values;
        memcpy(values.of, change + 3, sizeof values.of);
        for (size_t i = 0; i < SB_MAX_VALUES; i++) {
            if (values.of[i] < -SB_LARGEST_SUM ||
                SB_ABS(values.of[i]) > SB_LARGEST_SUM - out->gross)
                return false;
            out->gross += SB_ABS(values.of[i]);
        }
        sb_profile_add_sample(
            to, (sb_sample){(uint32_t)change[0], (uint32_t)change[1], (uint32_t)change[2]},
            &values);
    }
    if (to->failed) out->dictionary.failed = true;
    return to->failed || read_marks(to, page, start);
}

size_t sb_replayed_memory(const sb_replayed *interval) {
    size_t total = sb_profile_memory(&interval->dictionary);
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++)
        total += sb_profile_memory(&interval->pages[kind]);
    return total;
}

static bool read_record(sb_replayed *out, const Sb__Journal__Record *record) {
    sb_profile *to = &out->dictionary;
    if (record->start_unix_ns <= 0 || record->duration_ns < 0 ||
        record->duration_ns > SB_LARGEST_SUM ||
        record->start_unix_ns > INT64_MAX - SB_LARGEST_SUM || !read_names(to, record) ||
        !read_mappings(out, record) || !read_locations(to, record) ||
        !read_stacks(to, record->stacks, record->n_stacks) || !read_contexts(to, record))
        return false;
    out->is_handed_over = record->is_handed_over;
    for (size_t i = 0; i < record->n_pages; i++)
        if (!read_page(out, record->pages[i], record->start_unix_ns)) return false;
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++) {
        out->pages[kind].kind = kind;
        out->pages[kind].start = record->start_unix_ns;
        out->pages[kind].duration = record->duration_ns;
        if ((out->kinds >> kind & 1) && out->pages[kind].period == 0) return false;
    }
    return !to->failed && sb_replayed_memory(out) <= MEMORY_LIMIT;
}

static void drop_interval(sb_replayed *self) {
    sb_profile_free(&self->dictionary);
    sb_buffer_free(&self->signs);
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++) sb_profile_free(&self->pages[kind]);
    *self = (sb_replayed){.identity = self->identity, .kinds = self->kinds};
}

void sb_replayed_begin(sb_replayed *self, uint32_t interval) {
    drop_interval(self);
    self->interval = interval;
    sb_profile_init(&self->dictionary);
    if (!sb_buffer_extend(&self->signs, sizeof(sb_file_signs))) self->dictionary.failed = true;
}

void sb_replayed_free(sb_replayed *self) {
    drop_interval(self);
    sb_identity_free(&self->identity);
}

static sb_replay_end take(reader *self, sb_slice bytes, sb_interval_visitor *visit, void *context) {
    sb_replayed *now = &self->now;
    sb_arena_free(&self->message);
    self->allowance = MEMORY_LIMIT - sb_replayed_memory(now);
    const Sb__Journal__Record *record =
        sb__journal__record__unpack(&(ProtobufCAllocator){allocate, leave_to_the_arena, self},
                                    bytes.length, (const uint8_t *)bytes.start);
    bool is_sound = record && record->interval >= SB_MAX(now->interval, 1) &&
                    self->has_process == !record->process &&
                    (self->has_process || read_process(now, record->process));
    self->has_process = true;
    if (is_sound && record->interval != now->interval) {
        if (now->interval && !visit(context, now)) return SB_REPLAY_STOPPED;
        sb_replayed_begin(now, record->interval);
    }
    is_sound = is_sound && read_record(now, record);
    if (self->message.failed || now->identity.memory.failed || now->dictionary.failed)
        return SB_REPLAY_STOPPED;
    return is_sound ? SB_REPLAYED_ALL : SB_REPLAY_DAMAGED;
}

sb_replay_end sb_journal_replay(const sb_buffer *bytes, const sb_journal_header *header,
                                sb_interval_visitor *visit, void *context) {
    reader self = {0};
    sb_replay_end end = SB_REPLAYED_ALL;
    sb_slice record;
    for (size_t offset = header->start;
         end == SB_REPLAYED_ALL && sb_record_next(bytes, header->salt, &offset, &record);)
        end = take(&self, record, visit, context);
    sb_arena_free(&self.message);
    if (end == SB_REPLAYED_ALL && self.now.interval && !visit(context, &self.now))
        end = SB_REPLAY_STOPPED;
    sb_replayed_free(&self.now);
    return end;
}
