#include "export/push/spool_format.h"

#include "base/little_endian.h"

#include <string.h>
#include <zlib.h>

#define VERSION 1
#define FLAG_GZIPPED 1U

static const uint8_t magic[8] = {'S', 'B', 'S', 'P', 'O', 'O', 'L', '\n'};
enum { VERSION_AT = 8, FLAGS_AT = 12, SIZE_AT = 16, CHECKSUM_AT = 20, HEADER_SIZE = 24 };

static uint32_t checksum(const sb_buffer *file) {
    const uLong of_header = crc32(0, file->data, CHECKSUM_AT);
    return (uint32_t)crc32(of_header, file->data + HEADER_SIZE, (uInt)(file->size - HEADER_SIZE));
}

bool sb_spool_pack(const sb_request *request, sb_buffer *out) {
    if (!sb_buffer_extend(out, HEADER_SIZE) ||
        !sb_buffer_append(out, request->body.data, request->body.size))
        return false;
    memcpy(out->data, magic, sizeof magic);
    sb_put_32(out->data + VERSION_AT, VERSION);
    sb_put_32(out->data + FLAGS_AT, request->is_gzipped ? FLAG_GZIPPED : 0);
    sb_put_32(out->data + SIZE_AT, (uint32_t)request->body.size);
    sb_put_32(out->data + CHECKSUM_AT, checksum(out));
    return true;
}

sb_spool_state sb_spool_unpack(sb_request *request) {
    sb_buffer *file = &request->body;
    if (file->size < HEADER_SIZE || memcmp(file->data, magic, sizeof magic) != 0)
        return SB_SPOOL_TORN;
    if (sb_get_32(file->data + VERSION_AT) > VERSION) return SB_SPOOL_NEWER;
    if (sb_get_32(file->data + SIZE_AT) != file->size - HEADER_SIZE ||
        sb_get_32(file->data + CHECKSUM_AT) != checksum(file))
        return SB_SPOOL_TORN;
    request->is_gzipped = sb_get_32(file->data + FLAGS_AT) & FLAG_GZIPPED;
    file->size -= HEADER_SIZE;
    memmove(file->data, file->data + HEADER_SIZE, file->size);
    return SB_SPOOL_WHOLE;
}
