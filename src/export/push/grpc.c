#include "export/push/grpc.h"

#include "otlp.pb-c.h"

#include <string.h>

void sb_grpc_write_header(uint8_t out[SB_GRPC_FRAME_HEADER], uint8_t flags, size_t length) {
    out[0] = flags;
    for (size_t i = 1; i < SB_GRPC_FRAME_HEADER; i++)
        out[i] = (uint8_t)(length >> 8 * (SB_GRPC_FRAME_HEADER - 1 - i));
}

bool sb_grpc_next_frame(sb_slice *rest, uint8_t *flags, sb_slice *frame) {
    if (rest->length < SB_GRPC_FRAME_HEADER) return false;
    const uint8_t *header = (const uint8_t *)rest->start;
    size_t length = 0;
    for (size_t i = 1; i < SB_GRPC_FRAME_HEADER; i++) length = length << 8 | header[i];
    if (length > rest->length - SB_GRPC_FRAME_HEADER) return false;
    *flags = header[0];
    *frame = (sb_slice){rest->start + SB_GRPC_FRAME_HEADER, length};
    *rest = (sb_slice){frame->start + length, rest->length - SB_GRPC_FRAME_HEADER - length};
    return true;
}

/* Stops at the padding, which gRPC may leave out. */
static size_t decode_base64(const char *text, uint8_t *out, size_t capacity) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    size_t size = 0;
    for (unsigned bits = 0, count = 0; *text && strchr(digits, *text) && size < capacity; text++) {
        bits = bits << 6 | (unsigned)(strchr(digits, *text) - digits);
        count += 6;
        if (count < 8) continue;
        count -= 8;
        out[size++] = (uint8_t)(bits >> count);
    }
    return size;
}

static int64_t delay_in(ProtobufCBinaryData message, int64_t most_seconds) {
    Sb__Otlp__RetryAdvice *advice = sb__otlp__retry_advice__unpack(NULL, message.len, message.data);
    if (!advice) return 0;
    const Sb__Otlp__Delay *delay = advice->delay;
    const int64_t wanted =
        !delay || delay->seconds < 0
            ? 0
            : SB_MIN(delay->seconds, most_seconds) * SB_SECOND + delay->nanoseconds;
    sb__otlp__retry_advice__free_unpacked(advice, NULL);
    return SB_MAX(wanted, 0);
}

int64_t sb_grpc_retry_delay(const char *details, int64_t most_seconds) {
    uint8_t bytes[SB_KIB];
    const size_t size = decode_base64(details, bytes, sizeof bytes);
    Sb__Otlp__Status *status = sb__otlp__status__unpack(NULL, size, bytes);
    if (!status) return 0;
    int64_t delay = 0;
    for (size_t i = 0; i < status->n_details; i++)
        if (sb_ends_with(status->details[i]->type_url, "google.rpc.RetryInfo"))
            delay = delay_in(status->details[i]->message, most_seconds);
    sb__otlp__status__free_unpacked(status, NULL);
    return delay;
}
