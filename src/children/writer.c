#include "children/writer.h"

#include "base/hash.h"
#include "children/letter.h"
#include "code/module_file.h"
#include "code/modules.h"
#include "os/process.h"

#include <string.h>

/* What this letter has described. One that is forgotten is simply described again. */
static sb_frame described[1024];

static void *add_entry(sb_letter *letter, sb_entry_type type, size_t size) {
    sb_entry_head *head = sb_draft_extend(&letter->draft, sizeof *head + size);
    if (head) *head = (sb_entry_head){type, (uint32_t)size};
    return head ? head + 1 : NULL;
}

sb_letter sb_letter_begin(sb_mailbox *box, const char name[SB_THREAD_NAME_SIZE]) {
    sb_letter letter = {sb_draft_begin(box), .process_id = (uint32_t)sb_process_id()};
    for (size_t i = 0; i < SB_THREAD_NAME_SIZE - 1 && name[i]; i++) letter.name[i] = name[i];
    add_entry(&letter, SB_ENTRY_REPORT, sizeof letter.report);
    return letter;
}

static bool is_news(sb_letter *letter, sb_frame frame) {
    if (letter->descriptions++ == 0) memset(described, 0, sizeof described);
    sb_frame *slot = &described[sb_hash_mix(0, frame) % SB_COUNT_OF(described)];
    const bool is_new = *slot != frame;
    *slot = frame;
    return is_new;
}

static char *put_text(char *to, sb_slice text) {
    memcpy(to, text.start, text.length);
    to[text.length] = '\0';
    return to + text.length + 1;
}

static void describe_module(sb_letter *letter, const sb_module *module) {
    const sb_image *image = &module->image;
    const sb_slice path = sb_slice_of(sb_module_path(module));
    /* Only the collector can find out where such a one is. */
    if (path.start[0] != '/' && !module->file_sought) letter->draft.is_spoilt = true;
    sb_module_entry *entry = add_entry(letter, SB_ENTRY_MODULE, sizeof *entry + path.length + 1);
    if (!entry) return;
    *entry = (sb_module_entry){module->tag,
                               image->bias,
                               image->start,
                               image->end,
                               .segment_count = (uint32_t)image->segment_count,
                               .build_id_size = (uint32_t)image->build_id_size,
                               .witness = image->witnesses[0].value};
    memcpy(entry->segments, image->segments, sizeof entry->segments);
    memcpy(entry->build_id, image->build_id, sizeof entry->build_id);
    put_text((char *)(entry + 1), path);
}

SB_NOINLINE static void describe_place(sb_letter *letter, sb_frame frame) {
    sb_jit_place place;
    if (!sb_jit_describe(frame, &place)) return;
    const sb_slice name = sb_slice_of(place.name);
    const sb_slice file = sb_slice_of(place.file);
    sb_place_entry *entry =
        add_entry(letter, SB_ENTRY_PLACE, sizeof *entry + name.length + file.length + 2);
    if (!entry) return;
    *entry = (sb_place_entry){frame, place.line};
    put_text(put_text((char *)(entry + 1), name), file);
}

/* The permanent modules are the parent's own. */
static void describe(sb_letter *letter, sb_frame frame) {
    const sb_module *module = sb_modules_of_frame(frame);
    if (sb_frame_tag(frame) == SB_MARKER_TAG || (module && module->tag == 0)) return;
    if (module && is_news(letter, sb_frame_make(0, module->tag))) describe_module(letter, module);
    if (!module && is_news(letter, frame)) describe_place(letter, frame);
}

static size_t text_size(const sb_label_text *labels, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++) size += labels[i].key.length + labels[i].value.length + 2;
    return size;
}

void sb_letter_add(sb_letter *letter, const sb_child_sample *sample,
                   const sb_child_context *child) {
    for (size_t i = 0; i < sample->depth; i++) describe(letter, sample->frames[i]);
    sb_label_text labels[SB_LABELS_PER_SET];
    const size_t count = child ? 0 : sb_labels_read(sample->key.labels, labels);
    const size_t size = child ? child->text_size : text_size(labels, count);
    const size_t marks_size = sample->mark_count * sizeof(sb_mark);
    const size_t frames_size = sample->depth * sizeof(sb_frame);
    sb_sample_entry *entry = add_entry(letter, SB_ENTRY_SAMPLE,
                                       sizeof *entry + marks_size + frames_size +
                                           offsetof(sb_child_context, text) + size);
    if (!entry) return;
    *entry = (sb_sample_entry){sample->values,
                               sample->key.span,
                               .kind = (uint8_t)sample->kind,
                               .activity = (uint8_t)sample->key.activity,
                               .shares_pool = sample->pool != 0,
                               .depth = (uint32_t)sample->depth,
                               .thread = sample->key.thread,
                               .mark_count = (uint32_t)sample->mark_count};
    memcpy(entry->thread_name, sample->key.thread_name, sizeof entry->thread_name);
    if (marks_size > 0) memcpy(entry + 1, sample->marks, marks_size);
    char *frames = (char *)(entry + 1) + marks_size;
    memcpy(frames, sample->frames, frames_size);

    sb_child_context *context = (void *)(frames + frames_size);
    context->process_id = child ? child->process_id : letter->process_id;
    context->text_size = (uint32_t)size;
    memcpy(context->name, child ? child->name : letter->name, sizeof context->name);
    char *text = (char *)context + offsetof(sb_child_context, text);
    if (child) memcpy(text, child->text, size);
    for (size_t i = 0; i < count; i++)
        text = put_text(put_text(text, labels[i].key), labels[i].value);
}

bool sb_letter_post(sb_letter *letter) {
    const sb_draft *draft = &letter->draft;
    if (!draft->is_spoilt)
        memcpy(draft->box->bytes + draft->start + sizeof(sb_entry_head), &letter->report,
               sizeof letter->report);
    return sb_draft_post(draft);
}
