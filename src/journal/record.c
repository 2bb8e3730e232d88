#include "journal/record.h"

#include "export/encode/message.h"
#include "journal.pb-c.h"

#include <string.h>

static char **list_pairs(sb_arena *arena, const sb_pairs *pairs, size_t *count) {
    *count = 2 * pairs->count;
    char **texts = sb_arena_alloc(arena, *count, sizeof *texts);
    for (size_t i = 0; texts && i < pairs->count; i++) {
        texts[2 * i] = sb_unconst(pairs->items[i].key);
        texts[2 * i + 1] = sb_unconst(pairs->items[i].value);
    }
    return texts;
}

static Sb__Journal__Process *describe(sb_arena *arena, const sb_identity *identity,
                                      unsigned kinds) {
    Sb__Journal__Process *out = sb_message_new(arena, &sb__journal__process__descriptor);
    if (!out) return NULL;
    out->id = identity->process_id;
    out->service = sb_unconst(identity->service);
    out->kinds = kinds;
    out->user = list_pairs(arena, &identity->user, &out->n_user);
    out->resource = list_pairs(arena, &identity->resource, &out->n_resource);
    out->series = list_pairs(arena, &identity->series, &out->n_series);
    return out;
}

/* Room for `width` items for each entry that has not been told. Most records have none. */
static void *room(sb_arena *arena, size_t *count, size_t entries, size_t width, size_t size) {
    *count = entries * width;
    return entries > 0 ? sb_arena_alloc(arena, *count, size) : NULL;
}

static void add_mappings(sb_arena *arena, sb_mirror *mirror, Sb__Journal__Record *out) {
    out->n_mappings = mirror->dictionary.mappings.count - mirror->told.mappings;
    if (out->n_mappings == 0) return;
    out->mappings = sb_message_list(arena, &sb__journal__mapping__descriptor, out->n_mappings);
    for (size_t i = 0; out->mappings && i < out->n_mappings; i++) {
        const uint32_t id = mirror->told.mappings++;
        const sb_mapping *from = sb_profile_mapping(&mirror->dictionary, id);
        Sb__Journal__Mapping *to = out->mappings[i];
        to->start = from->start;
        to->limit = from->limit;
        to->file_offset = from->file_offset;
        to->bias = from->bias;
        to->path = from->path;
        to->build_id = from->build_id;
        to->witness = SB_ITEMS(&mirror->signs, sb_file_signs)[id].witness;
        to->modified_unix_ns = SB_ITEMS(&mirror->signs, sb_file_signs)[id].modified;
    }
}

static void add_code(sb_arena *arena, sb_mirror *mirror, Sb__Journal__Record *out) {
    const sb_profile *from = &mirror->dictionary;
    sb_mirror_told *told = &mirror->told;
    char **text = out->strings =
        room(arena, &out->n_strings, from->strings.count - told->strings, 1, sizeof *text);
    while (text && told->strings < from->strings.count)
        *text++ = sb_unconst(sb_profile_string(from, told->strings++));

    uint32_t *name = out->functions =
        room(arena, &out->n_functions, from->functions.count - told->functions, 3, sizeof *name);
    while (name && told->functions < from->functions.count) {
        const sb_function *function = sb_profile_function(from, told->functions++);
        *name++ = function->name;
        *name++ = function->system_name;
        *name++ = function->file;
    }

    uint64_t *word = out->locations =
        room(arena, &out->n_locations, from->locations.count - told->locations, 4, sizeof *word);
    while (word && told->locations < from->locations.count) {
        sb_location location;
        sb_profile_location(from, told->locations++, &location);
        *word++ = location.address;
        *word++ = location.mapping;
        *word++ = location.lines[0].function;
        *word++ = location.lines[0].line;
    }
}

/* For a table whose entries are arrays of ids. */
static uint32_t *list_arrays(sb_arena *arena, const sb_intern *table, uint32_t *told,
                             size_t *count) {
    size_t words = 0;
    for (uint32_t id = *told; id < table->count; id++) {
        size_t size = 0;
        sb_intern_key(table, id, &size);
        words += 1 + size / sizeof(uint32_t);
    }
    uint32_t *all = room(arena, count, words, 1, sizeof *all);
    for (uint32_t *at = all; at && *told < table->count; at += 1 + *at) {
        size_t size = 0;
        const void *ids = sb_intern_key(table, (*told)++, &size);
        *at = (uint32_t)(size / sizeof *at);
        memcpy(at + 1, ids, size);
    }
    return all;
}

static void add_contexts(sb_arena *arena, sb_mirror *mirror, Sb__Journal__Record *out) {
    const sb_profile *from = &mirror->dictionary;
    sb_mirror_told *told = &mirror->told;
    out->stacks = list_arrays(arena, &from->stacks, &told->stacks, &out->n_stacks);
    out->label_sets = list_arrays(arena, &from->label_sets, &told->label_sets, &out->n_label_sets);
    sb_span *span = room(arena, &out->spans.len, from->spans.count - told->spans, sizeof *span, 1);
    out->spans.data = (uint8_t *)span;
    while (span && told->spans < from->spans.count) *span++ = *sb_profile_span(from, told->spans++);
}

bool sb_record_encode(sb_mirror *mirror, const sb_tallies *tallies, const sb_identity *identity,
                      sb_buffer *out) {
    if (mirror->dictionary.failed) return false;
    sb_arena arena = {0};
    Sb__Journal__Page pages[SB_KIND_COUNT];
    Sb__Journal__Page *listed[SB_KIND_COUNT];
    Sb__Journal__Record record = SB__JOURNAL__RECORD__INIT;
    record.interval = tallies->interval;
    record.start_unix_ns = tallies->of[0].start;
    record.duration_ns = tallies->of[0].duration;
    record.is_handed_over = tallies->is_handed_over;
    record.pages = listed;
    if (identity) record.process = describe(&arena, identity, mirror->kinds);
    add_mappings(&arena, mirror, &record);
    add_code(&arena, mirror, &record);
    add_contexts(&arena, mirror, &record);
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++) {
        if (!(mirror->kinds >> kind & 1)) continue;
        sb_buffer *changes = &mirror->pages[kind].changes;
        Sb__Journal__Page *page = listed[record.n_pages++] = &pages[kind];
        sb__journal__page__init(page);
        page->kind = kind;
        page->period = tallies->of[kind].period;
        page->stacks_taken = tallies->of[kind].stacks_taken;
        page->changes = SB_ITEMS(changes, int64_t);
        page->n_changes = SB_ITEM_COUNT(changes, int64_t);
        changes->size = 0;
        sb_buffer *marks = &mirror->pages[kind].marks;
        page->has_times = tallies->of[kind].has_times;
        page->marks = SB_ITEMS(marks, int64_t);
        page->n_marks = SB_ITEM_COUNT(marks, int64_t);
        marks->size = 0;
    }
    out->size = 0;
    const bool done =
        sb_buffer_extend(out, SB_RECORD_HEAD_SIZE) && sb_message_pack(&arena, &record, out);
    sb_arena_free(&arena);
    return done;
}
