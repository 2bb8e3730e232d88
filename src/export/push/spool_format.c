#include "export/push/spool_format.h"

#include <string.h>
#include <zlib.h>

#define VERSION 1
#define FLAG_GZIPPED 1U

static const uint8_t magic[8] = {'S', 'B', 'S', 'P', 'O', 'O', 'L', '\n'};
enum { VERSION_AT = 8, FLAGS_AT = 12, SIZE_AT = 16, CHECKSUM_AT = 20, HEADER_SIZE = 24 };

static void put(uint8_t *at, uint32_t value) {
    for (size_t i = 0; i < sizeof value; i++) at[i] = (uint8_t)(value >> 8 * i);
}

static uint32_t get(const uint8_t *at) {
    return at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24;
}

static uint32_t checksum(const sb_buffer *file) {
    const uLong of_header = crc32(0, file->data, CHECKSUM_AT);
    return (uint32_t)crc32(of_header, file->data + HEADER_SIZE, (uInt)(file->size - HEADER_SIZE));
}

bool sb_spool_pack(const sb_request *request, sb_buffer *out) {
    if (!sb_buffer_extend(out, HEADER_SIZE) ||
        !sb_buffer_append(out, request->body.data, request->body.size))
        return false;
    memcpy(out->data, magic, sizeof magic);
    put(out->data + VERSION_AT, VERSION);
    put(out->data + FLAGS_AT, request->is_gzipped ? FLAG_GZIPPED : 0);
    put(out->data + SIZE_AT, (uint32_t)request->body.size);
    put(out->data + CHECKSUM_AT, checksum(out));
    return true;
}

sb_spool_state sb_spool_unpack(sb_request *request) {
    sb_buffer *file = &request->body;
    if (file->size < HEADER_SIZE || memcmp(file->data, magic, sizeof magic) != 0)
        return SB_SPOOL_TORN;
    if (get(file->data + VERSION_AT) > VERSION) return SB_SPOOL_NEWER;
    if (get(file->data + SIZE_AT) != file->size - HEADER_SIZE ||
        get(file->data + CHECKSUM_AT) != checksum(file))
        return SB_SPOOL_TORN;
    request->is_gzipped = get(file->data + FLAGS_AT) & FLAG_GZIPPED;
    file->size -= HEADER_SIZE;
    memmove(file->data, file->data + HEADER_SIZE, file->size);
    return SB_SPOOL_WHOLE;
}
