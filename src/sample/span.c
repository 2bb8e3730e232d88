#include "sample/span.h"

#include "os/blocked.h"
#include "os/tracer.h"
#include "stackbeat.h"

#include <string.h>

/* A signal may land between the stores that make up a span, so it counts only while `valid`. */
typedef struct own_span {
    sb_span ids;
    volatile bool valid;
} own_span;
static SB_THREAD_LOCAL own_span own;

SB_SIGNAL_SAFE static bool has_both_ids(const sb_span *span) {
    uint64_t words[3];
    memcpy(words, span, sizeof words);
    return (words[0] | words[1]) != 0 && words[2] != 0;
}

void stackbeat_span_set(const uint8_t trace_id[16], const uint8_t span_id[8]) {
    own.valid = false;
    if (!trace_id || !span_id) return;
    atomic_signal_fence(memory_order_seq_cst);
    memcpy(own.ids.trace_id, trace_id, SB_TRACE_ID_SIZE);
    memcpy(own.ids.span_id, span_id, SB_SPAN_ID_SIZE);
    atomic_signal_fence(memory_order_seq_cst);
    own.valid = has_both_ids(&own.ids);
}

void stackbeat_span_get(uint8_t trace_id[16], uint8_t span_id[8]) {
    const sb_span span = own.valid ? own.ids : (sb_span){0};
    if (trace_id) memcpy(trace_id, span.trace_id, SB_TRACE_ID_SIZE);
    if (span_id) memcpy(span_id, span.span_id, SB_SPAN_ID_SIZE);
}

void sb_span_of_thread(sb_span *out) {
    if (own.valid) {
        *out = own.ids;
        return;
    }
    /* The tracer's record is the two ids, then a byte that is 1 while they may be used. */
    const uint8_t *record = sb_tracer_record(sizeof *out + 1);
    const bool usable = record && record[sizeof *out] == 1;
    if (usable) memcpy(out, record, sizeof *out);
    if (!usable || !has_both_ids(out)) *out = (sb_span){0};
}

void sb_span_of_other_thread(uintptr_t storage, sb_span *out) {
    own_span copy;
    const bool usable = sb_thread_read_local(storage, &own, &copy, sizeof copy) && copy.valid;
    *out = usable ? copy.ids : (sb_span){0};
}
