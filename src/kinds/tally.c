#include "kinds/tally.h"

#include "base/counters.h"
#include "code/modules.h"

size_t sb_tally_memory(const sb_tally *tally) {
    return sb_intern_memory(&tally->stacks) + sb_intern_memory(&tally->samples) +
           sb_intern_memory(&tally->children) + tally->values.size;
}

static uint32_t find(const sb_tally *tally, sb_tally_key *key, const sb_frame *frames,
                     size_t depth) {
    key->stack = sb_intern_find(&tally->stacks, frames, depth * sizeof *frames);
    return sb_intern_find(&tally->samples, key, sizeof *key);
}

static uint32_t insert(sb_tally *tally, sb_tally_key *key, const sb_frame *frames, size_t depth) {
    key->stack = sb_intern_add(&tally->stacks, frames, depth * sizeof *frames);
    if (key->stack == SB_NONE || !sb_buffer_reserve(&tally->values, sizeof(sb_values)))
        return SB_NONE;
    const uint32_t id = sb_intern_add(&tally->samples, key, sizeof *key);
    if (id == SB_ITEM_COUNT(&tally->values, sb_values))
        sb_buffer_extend(&tally->values, sizeof(sb_values));
    return id;
}

sb_tally_key sb_tally_key_for(const char *thread_name, const sb_context_copy *context) {
    sb_tally_key key = {.labels = context->labels, .span = context->span};
    for (size_t i = 0; i < SB_THREAD_NAME_SIZE - 1 && thread_name[i]; i++)
        key.thread_name[i] = thread_name[i];
    return key;
}

uint32_t sb_tally_add(sb_tally *tally, sb_tally_key key, const sb_frame *frames, size_t depth,
                      sb_values values) {
    const size_t memory = sb_tally_memory(tally);
    if (memory >= SB_TALLY_LIMIT / 2) key.span = (sb_span){0};
    if (memory >= SB_TALLY_LIMIT / 2) key.thread = 0;
    uint32_t id = memory < SB_TALLY_LIMIT ? insert(tally, &key, frames, depth)
                                          : find(tally, &key, frames, depth);
    if (id == SB_NONE && memory >= SB_TALLY_LIMIT) {
        const sb_frame marker = sb_frame_marker(SB_MARKER_OVERFLOW);
        tally->overflowed = true;
        id = insert(tally, &(sb_tally_key){0}, &marker, 1);
    }
    if (id == SB_NONE)
        sb_count(STACKBEAT_SAMPLES_DROPPED);
    else
        sb_values_add(sb_tally_values(tally, id), &values);
    sb_modules_keep(frames, depth);
    return id;
}

void sb_tally_mark(sb_tally *tally, uint32_t sample, const sb_mark *marks, size_t count) {
    for (size_t i = 0; sample != SB_NONE && i < count; i++) {
        sb_mark mark = marks[i];
        mark.sample = sample;
        sb_timeline_add(&tally->timeline, mark);
    }
}

static uint32_t add_at(sb_tally *tally, sb_tally_key key, const sb_frame *frames, size_t depth,
                       sb_values values, bool is_timed, sb_moment moment) {
    key.thread = moment.thread;
    const uint32_t id = sb_tally_add(tally, key, frames, depth, values);
    const sb_mark mark = sb_mark_of(moment.from, moment.to, is_timed, &values);
    sb_tally_mark(tally, id, &mark, 1);
    return id;
}

uint32_t sb_tally_add_time(sb_tally *tally, sb_tally_key key, const sb_frame *frames, size_t depth,
                           int64_t time, sb_moment moment) {
    return add_at(tally, key, frames, depth, (sb_values){{time}}, true, moment);
}

uint32_t sb_tally_add_event(sb_tally *tally, const sb_raw_sample *sample, sb_moment moment) {
    const sb_tally_key key = sb_tally_key_for(sample->event.thread_name, &sample->context);
    tally->stacks_taken++;
    return add_at(tally, key, sample->frames, sample->depth,
                  (sb_values){{sample->event.count, sample->event.amount}}, false, moment);
}

/* Without room for it, the sample passes for one of our own. */
static uint32_t add_child(sb_tally *tally, const sb_child_context *child) {
    const size_t size = sb_child_context_size(child);
    const uint32_t id = sb_tally_memory(tally) < SB_TALLY_LIMIT
                            ? sb_intern_add(&tally->children, child, size)
                            : sb_intern_find(&tally->children, child, size);
    return id == SB_NONE ? 0 : id + 1;
}

uint32_t sb_tally_adopt(sb_tally *tally, const sb_child_sample *sample, sb_values values) {
    sb_tally_key key = sample->key;
    if (sb_tally_memory(tally) >= SB_TALLY_LIMIT / 2) sample->child->process_id = 0;
    key.child = add_child(tally, sample->child);
    const uint32_t id = sb_tally_add(tally, key, sample->frames, sample->depth, values);
    sb_tally_mark(tally, id, sample->marks, sample->mark_count);
    return id;
}

uint32_t sb_tally_carry(sb_tally *tally, const sb_tally *from, sb_tally_key key, sb_values values) {
    size_t depth = 0;
    const sb_frame *frames = sb_tally_frames(from, key.stack, &depth);
    if (key.child) key.child = add_child(tally, sb_tally_child(from, &key));
    return sb_tally_add(tally, key, frames, depth, values);
}

/* A span or a thread may be long over by then, and would keep every sample apart. */
uint32_t sb_tally_carry_on(sb_tally *tally, const sb_tally *from, uint32_t sample) {
    if (sample == SB_NONE) return SB_NONE;
    sb_tally_key key = *sb_tally_key_of(from, sample);
    key.span = (sb_span){0};
    key.thread = 0;
    return sb_tally_carry(tally, from, key, (sb_values){0});
}

const sb_frame *sb_tally_frames(const sb_tally *tally, uint32_t stack, size_t *depth) {
    const sb_frame *frames = sb_intern_key(&tally->stacks, stack, depth);
    *depth /= sizeof *frames;
    return frames;
}

void sb_tally_keep_modules(const sb_tally *tally) {
    for (uint32_t stack = 0; stack < tally->stacks.count; stack++) {
        size_t depth = 0;
        const sb_frame *frames = sb_tally_frames(tally, stack, &depth);
        sb_modules_keep(frames, depth);
    }
}

void sb_tally_free(sb_tally *tally) {
    sb_intern_free(&tally->stacks);
    sb_intern_free(&tally->samples);
    sb_intern_free(&tally->children);
    sb_buffer_free(&tally->values);
    sb_timeline_free(&tally->timeline);
    *tally = (sb_tally){0};
}
