#include "journal/format.h"

#include "base/little_endian.h"
#include "os/kept_file.h"

#include <string.h>
#include <zlib.h>

#define VERSION 1

static const uint8_t magic[8] = {'S', 'B', 'J', 'O', 'U', 'R', 'N', '\n'};
enum { VERSION_AT = 8, ATTEMPTS_AT = 12, START_AT = 16, SALT_AT = 20, EXPORTED_AT = 24 };
enum { CHECKSUM_AT = 4 };

bool sb_is_journal_name(const char *name) {
    return strncmp(name, SB_JOURNAL_PREFIX, strlen(SB_JOURNAL_PREFIX)) == 0 &&
           sb_ends_with(name, SB_JOURNAL_SUFFIX);
}

static size_t mark_at(size_t route, size_t kind) {
    return EXPORTED_AT + sizeof(uint32_t) * (route * SB_JOURNAL_KINDS + kind);
}

int sb_journal_header_write(sb_file file, const sb_journal_header *header) {
    uint8_t bytes[SB_JOURNAL_HEADER_SIZE];
    memcpy(bytes, magic, sizeof magic);
    sb_put_32(bytes + VERSION_AT, VERSION);
    sb_put_32(bytes + ATTEMPTS_AT, header->attempts);
    sb_put_32(bytes + START_AT, header->start);
    sb_put_32(bytes + SALT_AT, header->salt);
    for (size_t route = 0; route < SB_ROUTE_COUNT; route++)
        for (size_t kind = 0; kind < SB_JOURNAL_KINDS; kind++)
            sb_put_32(bytes + mark_at(route, kind), header->exported[route][kind]);
    return sb_kept_file_write(file, 0, bytes, sizeof bytes);
}

sb_journal_state sb_journal_header_read(const sb_buffer *bytes, sb_journal_header *out) {
    const uint8_t *data = bytes->data;
    if (bytes->size < ATTEMPTS_AT || memcmp(data, magic, sizeof magic) != 0)
        return SB_JOURNAL_DAMAGED;
    if (sb_get_32(data + VERSION_AT) > VERSION) return SB_JOURNAL_NEWER;
    if (bytes->size < SB_JOURNAL_HEADER_SIZE) return SB_JOURNAL_DAMAGED;
    out->attempts = sb_get_32(data + ATTEMPTS_AT);
    out->start = sb_get_32(data + START_AT);
    out->salt = sb_get_32(data + SALT_AT);
    for (size_t route = 0; route < SB_ROUTE_COUNT; route++)
        for (size_t kind = 0; kind < SB_JOURNAL_KINDS; kind++)
            out->exported[route][kind] = sb_get_32(data + mark_at(route, kind));
    return out->start >= SB_JOURNAL_HEADER_SIZE && out->start <= bytes->size ? SB_JOURNAL_WHOLE
                                                                             : SB_JOURNAL_DAMAGED;
}

void sb_journal_header_mark(sb_journal_header *header, unsigned routes, sb_route route,
                            sb_kind kind, uint32_t interval) {
    for (sb_route each = 0; each < SB_ROUTE_COUNT; each++)
        if (each == route || !(routes >> each & 1))
            header->exported[each][kind] = SB_MAX(header->exported[each][kind], interval);
}

static uint32_t checksum(const uint8_t *record, uint32_t size, uint32_t salt) {
    return (uint32_t)crc32(crc32(salt, record, CHECKSUM_AT), record + SB_RECORD_HEAD_SIZE, size);
}

void sb_record_seal(sb_buffer *record, uint32_t salt) {
    const uint32_t size = (uint32_t)(record->size - SB_RECORD_HEAD_SIZE);
    sb_put_32(record->data, size);
    sb_put_32(record->data + CHECKSUM_AT, checksum(record->data, size, salt));
}

bool sb_record_next(const sb_buffer *bytes, uint32_t salt, size_t *offset, sb_slice *out) {
    if (bytes->size - *offset < SB_RECORD_HEAD_SIZE) return false;
    const uint8_t *record = bytes->data + *offset;
    const uint32_t size = sb_get_32(record);
    if (size > bytes->size - *offset - SB_RECORD_HEAD_SIZE ||
        sb_get_32(record + CHECKSUM_AT) != checksum(record, size, salt))
        return false;
    *out = (sb_slice){(const char *)record + SB_RECORD_HEAD_SIZE, size};
    *offset += SB_RECORD_HEAD_SIZE + size;
    return true;
}
