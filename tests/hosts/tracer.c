/* Publishes the current span as an OpenTelemetry tracer does. */
#include <stdint.h>
#include <string.h>

typedef struct record {
    uint8_t trace_id[16];
    uint8_t span_id[8];
    uint8_t valid;
    uint8_t flags;
    uint16_t attribute_bytes;
} record;

_Thread_local record *volatile otel_thread_ctx_v1;

void tracer_enter_span(uint8_t id_byte, uint8_t valid);

void tracer_enter_span(uint8_t id_byte, uint8_t valid) {
    static _Thread_local record current;
    otel_thread_ctx_v1 = NULL;
    memset(current.trace_id, id_byte, sizeof current.trace_id);
    memset(current.span_id, id_byte, sizeof current.span_id);
    current.valid = valid;
    otel_thread_ctx_v1 = &current;
}
