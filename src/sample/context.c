#include "sample/context.h"

#include "base/counters.h"
#include "os/memory.h"
#include "sample/contexts.h"
#include "sample/labels.h"
#include "sample/tracer.h"

#include <string.h>

SB_THREAD_LOCAL sb_context sb_own_context;

static sb_context *to_change(void) {
    if (SB_UNLIKELY(!sb_own_context.is_listed)) {
        sb_own_context.is_listed = true;
        sb_contexts_add_self((uintptr_t)&sb_own_context);
    }
    return &sb_own_context;
}

stackbeat_labels stackbeat_labels_current(void) {
    return atomic_load_explicit(&sb_own_context.labels, memory_order_relaxed);
}

stackbeat_labels stackbeat_label_set(const char *key, const char *value) {
    atomic_uint *current = &to_change()->labels;
    const stackbeat_labels previous = atomic_load_explicit(current, memory_order_relaxed);
    atomic_store_explicit(current, sb_labels_with(previous, key, value), memory_order_release);
    return previous;
}

stackbeat_labels stackbeat_labels_attach(stackbeat_labels labels) {
    atomic_uint *current = &to_change()->labels;
    const stackbeat_labels previous = atomic_load_explicit(current, memory_order_relaxed);
    const stackbeat_labels checked = sb_labels_checked(labels);
    if (checked != labels) sb_count(STACKBEAT_LABELS_FOLDED);
    atomic_store_explicit(current, checked, memory_order_release);
    return previous;
}

SB_SIGNAL_SAFE static bool has_both_ids(const sb_span *span) {
    uint64_t words[3];
    memcpy(words, span, sizeof words);
    return (words[0] | words[1]) != 0 && words[2] != 0;
}

void stackbeat_span_set(const uint8_t trace_id[16], const uint8_t span_id[8]) {
    sb_context *own = to_change();
    own->has_span = false;
    if (!trace_id || !span_id) return;
    atomic_signal_fence(memory_order_seq_cst);
    memcpy(own->span.trace_id, trace_id, SB_TRACE_ID_SIZE);
    memcpy(own->span.span_id, span_id, SB_SPAN_ID_SIZE);
    atomic_signal_fence(memory_order_seq_cst);
    own->has_span = has_both_ids(&own->span);
}

void stackbeat_span_get(uint8_t trace_id[16], uint8_t span_id[8]) {
    const sb_span span = sb_own_context.has_span ? sb_own_context.span : (sb_span){0};
    if (trace_id) memcpy(trace_id, span.trace_id, SB_TRACE_ID_SIZE);
    if (span_id) memcpy(span_id, span.span_id, SB_SPAN_ID_SIZE);
}

SB_HOT sb_context_copy sb_context_of_self(void) {
    sb_context_copy out = {0};
    out.labels = atomic_load_explicit(&sb_own_context.labels, memory_order_relaxed);
    if (sb_own_context.has_span) {
        out.span = sb_own_context.span;
        return out;
    }
    /* The tracer's record is the two ids, then a byte that is 1 while they may be used. */
    const uint8_t *record = sb_tracer_record(sizeof out.span + 1);
    if (!record || record[sizeof out.span] != 1) return out;
    memcpy(&out.span, record, sizeof out.span);
    if (!has_both_ids(&out.span)) out.span = (sb_span){0};
    return out;
}

static sb_span span_in(const sb_context *found, uintptr_t address) {
    if (found->has_span) return found->span;
    struct {
        sb_span span;
        uint8_t is_valid;
    } record;
    const uintptr_t place = sb_tracer_record_of(address - (uintptr_t)&sb_own_context);
    const bool is_there = place && sb_memory_copy(&record, place, sizeof record) == sizeof record;
    return is_there && record.is_valid == 1 && has_both_ids(&record.span) ? record.span
                                                                          : (sb_span){0};
}

sb_occupation sb_occupation_at(uintptr_t address) {
    sb_context found;
    if (!address || sb_memory_copy(&found, address, sizeof found) != sizeof found)
        return (sb_occupation){0};
    return (sb_occupation){found.turn_began, span_in(&found, address)};
}

sb_context_copy sb_context_at(uintptr_t address) {
    sb_context found;
    sb_context_copy out = {0};
    if (!address || sb_memory_copy(&found, address, sizeof found) != sizeof found) return out;
    out.labels = sb_labels_checked(atomic_load_explicit(&found.labels, memory_order_relaxed));
    if (found.has_span) out.span = found.span;
    return out;
}
