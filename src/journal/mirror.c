#include "journal/mirror.h"

#include "code/module_file.h"
#include "os/kept_file.h"
#include "symbol/answer.h"
#include "symbol/places.h"

#include <string.h>

/* Pending time wavers by a period with every sample, and an idle process must have no news. */
#define PENDING_NEWS_PERIODS 4

static void *extend(sb_mirror *self, sb_buffer *buffer, size_t size) {
    void *room = sb_buffer_extend(buffer, size);
    if (!room) self->dictionary.failed = true;
    return room;
}

static uint32_t add_mapping(sb_mirror *self, const sb_module *module, uintptr_t address) {
    const uint32_t id = sb_place_mapping(&self->dictionary, module, address, 0);
    sb_file_signs *signs = id == SB_ITEM_COUNT(&self->signs, sb_file_signs)
                               ? extend(self, &self->signs, sizeof *signs)
                               : NULL;
    if (signs && module->image.build_id_size == 0)
        *signs = (sb_file_signs){module->image.witnesses[0].value, sb_file_modified(module->file)};
    return id;
}

static void begin(sb_mirror *self) {
    if (self->dictionary.strings.count > 0 || self->dictionary.failed) return;
    sb_profile_init(&self->dictionary);
    self->told = (sb_mirror_told){1, 1, 1, 1, 1, 1, 1};
    extend(self, &self->signs, sizeof(sb_file_signs));
    /* Viewers take the first mapping for the program. */
    const sb_module *program = sb_modules_program();
    if (program) add_mapping(self, program, program->image.start);
}

/* Code in a module gets the name that it keeps if none is found later. */
static uint32_t add_location(sb_mirror *self, sb_frame frame) {
    const sb_module *module = sb_modules_of_frame(frame);
    if (!module) return sb_place_without_module(&self->dictionary, frame);
    sb_query query = {0};
    sb_place_query(module, frame, &query);
    sb_location location = {.address = sb_frame_address(frame)};
    location.mapping = add_mapping(self, module, sb_frame_address(frame));
    sb_answer_to_lines(&query, sb_module_path(module), &self->dictionary, &location);
    return sb_profile_add_location(&self->dictionary, &location);
}

static uint32_t add_stack(sb_mirror *self, const sb_frame *frames, size_t depth) {
    uint32_t locations[SB_MAX_DEPTH + 1];
    begin(self);
    for (size_t i = 0; i < depth; i++) {
        const uint32_t id = sb_intern_add(&self->frames, &frames[i], sizeof *frames);
        if (id == SB_NONE) self->dictionary.failed = true;
        if (self->dictionary.failed) return 0;
        int64_t *location = sb_intern_value(&self->frames, id);
        if (*location == 0) *location = add_location(self, frames[i]);
        locations[i] = (uint32_t)*location;
    }
    return sb_profile_add_stack(&self->dictionary, locations, depth);
}

static unsigned kinds_built_on(const sb_mirror *self, sb_kind base) {
    unsigned kinds = 0;
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++)
        if (sb_kinds[kind].builds_on >> base & 1) kinds |= (unsigned)SB_KIND_BIT(kind);
    return kinds & self->kinds;
}

static void describe(sb_mirror *self, const sb_tally *tally, sb_tally_key key,
                     const sb_frame *frames, size_t depth, sb_mirrored_sample *out) {
    if (!out->sample.stack) out->sample.stack = add_stack(self, frames, depth);
    out->sample.labels = sb_key_labels(tally, &key, self->omitted, &self->dictionary);
    if (!self->omitted.span) out->sample.span = sb_profile_add_span(&self->dictionary, &key.span);
    key.activity = SB_RUNNING;
    const bool is_repeated =
        kinds_built_on(self, tally->kind) && frames[0] != sb_frame_marker(SB_MARKER_PROFILER);
    out->running_labels =
        is_repeated ? sb_key_labels(tally, &key, self->omitted, &self->dictionary) : SB_NONE;
}

static void note(sb_mirror *self, sb_kind kind, const sb_mirrored_sample *was, uint32_t labels,
                 const sb_values *now) {
    int64_t *change = extend(self, &self->pages[kind].changes, SB_CHANGE_SIZE * sizeof *change);
    if (!change) return;
    *change++ = was->sample.stack;
    *change++ = labels;
    *change++ = was->sample.span;
    for (size_t i = 0; i < SB_MAX_VALUES; i++) change[i] = now->of[i] - was->values.of[i];
}

static void follow(sb_mirror *self, sb_kind kind, sb_mirrored_sample *was, const sb_values *now) {
    if (self->kinds >> kind & 1) note(self, kind, was, was->sample.labels, now);
    const unsigned others = was->running_labels == SB_NONE ? 0 : kinds_built_on(self, kind);
    for (sb_kind other = 0; other < SB_KIND_COUNT; other++)
        if (others >> other & 1) note(self, other, was, was->running_labels, now);
    was->values = *now;
}

static bool cover(sb_mirror *self, sb_buffer *buffer, size_t size) {
    return size <= buffer->size || extend(self, buffer, size - buffer->size);
}

static void follow_samples(sb_mirror *self, const sb_tally *tally) {
    sb_mirror_page *page = &self->pages[tally->kind];
    if (!(self->kinds >> tally->kind & 1) && !kinds_built_on(self, tally->kind)) return;
    if (!cover(self, &page->stacks, tally->stacks.count * sizeof(uint32_t)) ||
        !cover(self, &page->samples, tally->samples.count * sizeof(sb_mirrored_sample)))
        return;
    for (uint32_t id = 0; id < tally->samples.count; id++) {
        sb_mirrored_sample *was = &SB_ITEMS(&page->samples, sb_mirrored_sample)[id];
        const sb_values *now = sb_tally_values(tally, id);
        if (memcmp(&was->values, now, sizeof *now) == 0) continue;
        const sb_tally_key *key = sb_tally_key_of(tally, id);
        if (key->activity == SB_RUNNING && sb_kinds[tally->kind].builds_on)
            continue; /* it came with the CPU's */
        if (!was->sample.stack) {
            uint32_t *stack = &SB_ITEMS(&page->stacks, uint32_t)[key->stack];
            size_t depth = 0;
            const sb_frame *frames = sb_tally_frames(tally, key->stack, &depth);
            was->sample.stack = *stack;
            describe(self, tally, *key, frames, depth, was);
            *stack = was->sample.stack;
        }
        follow(self, tally->kind, was, now);
    }
}

static void note_mark(sb_mirror *self, sb_kind kind, sb_sample sample, const sb_mark *mark,
                      int64_t start) {
    const int64_t entry[SB_JOURNAL_MARK_SIZE] = {
        sample.stack,          sample.labels, sample.span, mark->from - start,
        mark->to - mark->from, mark->count,   mark->amount};
    if (self->kinds >> kind & 1) sb_buffer_append(&self->pages[kind].marks, entry, sizeof entry);
}

/* Once they have been put in another order, there is no telling which are new. */
static void follow_marks(sb_mirror *self, const sb_tally *tally) {
    sb_mirror_page *page = &self->pages[tally->kind];
    const size_t count = tally->timeline.reorderings ? 0 : sb_timeline_count(&tally->timeline);
    for (; page->marks_told < count; page->marks_told++) {
        const sb_mark *mark = &SB_ITEMS(&tally->timeline.marks, sb_mark)[page->marks_told];
        if (mark->sample >= SB_ITEM_COUNT(&page->samples, sb_mirrored_sample)) continue;
        const sb_mirrored_sample *of = &SB_ITEMS(&page->samples, sb_mirrored_sample)[mark->sample];
        if (!of->sample.stack) continue;
        note_mark(self, tally->kind, of->sample, mark, tally->start);
        const unsigned others =
            of->running_labels == SB_NONE ? 0 : kinds_built_on(self, tally->kind);
        for (sb_kind other = 0; other < SB_KIND_COUNT; other++)
            if (others >> other & 1)
                note_mark(self, other,
                          (sb_sample){of->sample.stack, of->running_labels, of->sample.span}, mark,
                          tally->start);
    }
}

static bool has_changes(const sb_mirror *self) {
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++)
        if (self->pages[kind].changes.size > 0) return true;
    return false;
}

static void follow_pending(sb_mirror *self, const sb_tally *tally, sb_marker marker,
                           sb_mirrored_sample *was, int64_t now) {
    const int64_t change = now - was->values.of[SB_TIME];
    if (change == 0 ||
        (now > 0 && !has_changes(self) && SB_ABS(change) < PENDING_NEWS_PERIODS * tally->period))
        return;
    const sb_frame frame = sb_frame_marker(marker);
    if (!was->sample.stack) describe(self, tally, (sb_tally_key){0}, &frame, 1, was);
    follow(self, tally->kind, was, &(sb_values){{now}});
}

bool sb_mirror_update(sb_mirror *self, const sb_tallies *tallies) {
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++) follow_samples(self, &tallies->of[kind]);
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++) {
        const sb_tally *tally = &tallies->of[kind];
        sb_mirror_page *page = &self->pages[kind];
        follow_marks(self, tally);
        follow_pending(self, tally, SB_MARKER_PROFILER, &page->own, tally->pending_own);
        follow_pending(self, tally, SB_MARKER_UNSAMPLED, &page->unsampled,
                       tally->pending_unsampled);
    }
    return has_changes(self) || self->dictionary.failed;
}

void sb_mirror_clear(sb_mirror *self) {
    sb_profile_free(&self->dictionary);
    sb_intern_free(&self->frames);
    sb_buffer_free(&self->signs);
    for (sb_mirror_page *page = self->pages; page < self->pages + SB_KIND_COUNT; page++) {
        sb_buffer_free(&page->stacks);
        sb_buffer_free(&page->samples);
        sb_buffer_free(&page->changes);
        sb_buffer_free(&page->marks);
    }
    *self = (sb_mirror){.kinds = self->kinds, .omitted = self->omitted};
}
