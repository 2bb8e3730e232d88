#include "children/reader.h"

#include "children/letter.h"
#include "code/modules.h"

#include <string.h>

/* Of all the values in a mailbox: 13 days, or a petabyte. Ours are added to them. */
#define LARGEST_TOTAL (INT64_C(1) << 50)
/* By which samples can be ahead of the clock. */
#define LONGEST_LEAD (60 * SB_SECOND)

typedef struct reader {
    const sb_letter_visitor *visitor;
    bool has_report;
    sb_child_report report;
    int64_t total;
    sb_intern known; /* from the child's frame to ours; for a module, with no address */
} reader;

static bool take(sb_slice *rest, void *out, size_t size) {
    if (size > rest->length) return false;
    memcpy(out, rest->start, size);
    *rest = (sb_slice){rest->start + size, rest->length - size};
    return true;
}

static bool take_text(sb_slice *rest, char *out, size_t capacity) {
    const sb_slice text = sb_slice_split(rest, '\0');
    return text.length < capacity && sb_format(out, capacity, "%.*s", (int)text.length, text.start);
}

static void learn(reader *self, sb_frame theirs, sb_frame ours) {
    const uint32_t id = sb_intern_add(&self->known, &theirs, sizeof theirs);
    if (id != SB_NONE) *sb_intern_value(&self->known, id) = (int64_t)ours;
}

static sb_frame recall(const reader *self, sb_frame theirs) {
    const uint32_t id = sb_intern_find(&self->known, &theirs, sizeof theirs);
    return id == SB_NONE ? 0 : (sb_frame)*sb_intern_value(&self->known, id);
}

static bool is_time(int64_t time, int64_t least) {
    return time >= least && time <= SB_LONGEST_REPORT;
}

static bool read_report(reader *self, sb_slice body) {
    sb_child_report *report = &self->report;
    self->has_report = take(&body, report, sizeof *report) && is_time(report->own, 0) &&
                       is_time(report->unexplained, -LONGEST_LEAD) &&
                       is_time(report->lag, -LONGEST_LEAD) && is_time(report->lifelong_cpu, 0) &&
                       report->pool < SB_CHILD_POOLS && report->fate <= SB_CHILD_EXECS;
    sb_intern_free(&self->known);
    if (self->has_report) self->visitor->report(self->visitor->context, report);
    return self->has_report;
}

static bool read_module(reader *self, sb_slice body) {
    sb_module_entry entry;
    char path[SB_PATH_MAX];
    if (!take(&body, &entry, sizeof entry) || !take_text(&body, path, sizeof path) ||
        entry.tag == 0 || entry.tag >= SB_JIT_TAG || entry.segment_count > SB_SEGMENTS_MAX ||
        entry.build_id_size > SB_BUILD_ID_MAX)
        return false;
    sb_image image = {path,
                      entry.bias,
                      entry.start,
                      entry.end,
                      .segment_count = entry.segment_count,
                      .build_id_size = entry.build_id_size,
                      .witnesses = {{0, (uint32_t)entry.witness}}};
    memcpy(image.segments, entry.segments, sizeof image.segments);
    memcpy(image.build_id, entry.build_id, sizeof image.build_id);
    const sb_module *module = sb_modules_adopt(&image);
    if (module) learn(self, sb_frame_make(0, (unsigned)entry.tag), sb_frame_make(0, module->tag));
    return true;
}

static bool read_place(reader *self, sb_slice body) {
    sb_place_entry entry;
    sb_jit_place place;
    if (!take(&body, &entry, sizeof entry) || !take_text(&body, place.name, sizeof place.name) ||
        !take_text(&body, place.file, sizeof place.file) ||
        (sb_frame_tag(entry.frame) != 0 && sb_frame_tag(entry.frame) != SB_JIT_TAG))
        return false;
    place.line = (uint32_t)entry.line;
    learn(self, entry.frame, sb_jit_adopt(&place));
    return true;
}

/* Any other address might come to be named after code of our own. */
static sb_frame translate(const reader *self, sb_frame frame) {
    const unsigned tag = sb_frame_tag(frame);
    const uintptr_t address = sb_frame_address(frame);
    sb_frame ours = 0;
    if (tag == SB_MARKER_TAG)
        ours = address < SB_MARKER_COUNT ? sb_frame_marker((sb_marker)address) : 0;
    else if (tag == 0 && sb_modules_find_permanent(address))
        ours = frame;
    else if (tag == 0 || tag == SB_JIT_TAG)
        ours = recall(self, frame);
    else if ((ours = recall(self, sb_frame_make(0, tag))))
        ours = sb_frame_make(address + 1, sb_frame_tag(ours));
    return ours ? ours : SB_JIT_NAMELESS;
}

static void end_name(char name[SB_THREAD_NAME_SIZE]) {
    const size_t length = sb_slice_split(&(sb_slice){name, SB_THREAD_NAME_SIZE - 1}, '\0').length;
    memset(name + length, 0, SB_THREAD_NAME_SIZE - length);
}

static bool read_sample(reader *self, sb_slice body) {
    sb_sample_entry entry;
    sb_frame frames[SB_MAX_DEPTH + 1];
    sb_child_context child;
    if (!take(&body, &entry, sizeof entry) || entry.mark_count > body.length / sizeof(sb_mark))
        return false;
    const sb_mark *marks = (const void *)body.start; /* entries are aligned */
    body.start += entry.mark_count * sizeof *marks;
    body.length -= entry.mark_count * sizeof *marks;
    if (entry.kind >= SB_KIND_COUNT || entry.activity > SB_LAST_AGE || entry.depth == 0 ||
        entry.depth > SB_COUNT_OF(frames) || !take(&body, frames, entry.depth * sizeof *frames) ||
        !take(&body, &child, offsetof(sb_child_context, text)) ||
        child.text_size > sizeof child.text || !take(&body, child.text, child.text_size))
        return false;
    for (size_t i = 0; i < SB_MAX_VALUES; i++) {
        if (entry.values.of[i] < 0 || entry.values.of[i] > LARGEST_TOTAL - self->total)
            return false;
        self->total += entry.values.of[i];
        /* What has ended holds nothing. */
        if (self->report.fate != SB_CHILD_GOES_ON && (sb_kinds[entry.kind].state_columns >> i & 1))
            entry.values.of[i] = 0;
    }
    for (size_t i = 0; i < entry.depth; i++) frames[i] = translate(self, frames[i]);
    end_name(entry.thread_name);
    end_name(child.name);
    sb_child_sample sample = {
        entry.kind,
        .pool = entry.shares_pool ? self->report.pool : 0,
        .key = {.activity = entry.activity, .thread = entry.thread, .span = entry.span},
        .child = &child,
        .frames = frames,
        .depth = entry.depth,
        .values = entry.values,
        .marks = marks,
        .mark_count = entry.mark_count};
    memcpy(sample.key.thread_name, entry.thread_name, sizeof entry.thread_name);
    if (sb_values_any(&sample.values)) self->visitor->sample(self->visitor->context, &sample);
    return true;
}

static bool read_entry(reader *self, sb_slice *rest) {
    sb_entry_head head;
    if (!take(rest, &head, sizeof head) || head.size > rest->length) return false;
    const sb_slice body = {rest->start, head.size};
    const size_t stored = SB_MIN(sb_align_up(head.size, 8), rest->length);
    *rest = (sb_slice){rest->start + stored, rest->length - stored};
    if (head.type == SB_ENTRY_REPORT) return read_report(self, body);
    if (!self->has_report) return false;
    if (head.type == SB_ENTRY_MODULE) return read_module(self, body);
    if (head.type == SB_ENTRY_PLACE) return read_place(self, body);
    return head.type == SB_ENTRY_SAMPLE && read_sample(self, body);
}

bool sb_letters_read(const sb_buffer *bytes, const sb_letter_visitor *visitor) {
    reader self = {.visitor = visitor};
    bool is_sound = true;
    for (sb_slice rest = {(const char *)bytes->data, bytes->size}; is_sound && rest.length > 0;)
        is_sound = read_entry(&self, &rest);
    sb_intern_free(&self.known);
    return is_sound;
}
