#include "symbol/file_hash.h"

#include "base/sha256.h"
#include "base/text.h"

#include <string.h>

#define END_SIZE 4096

void sb_file_hash(sb_file file, const uint8_t *memory, uint64_t size, char out[SB_FILE_HASH_SIZE]) {
    uint8_t bytes[END_SIZE + END_SIZE + sizeof size];
    const size_t end = (size_t)SB_MIN(size, END_SIZE);
    out[0] = '\0';
    if (memory) {
        memcpy(bytes, memory, end);
        memcpy(bytes + end, memory + size - end, end);
    } else if (size == 0 || !sb_file_read_at(file, 0, bytes, end) ||
               !sb_file_read_at(file, size - end, bytes + end, end)) {
        return;
    }
    for (size_t i = 0; i < sizeof size; i++) bytes[2 * end + i] = (uint8_t)(size >> 8 * (7 - i));
    uint8_t digest[SB_SHA256_SIZE];
    sb_sha256(bytes, 2 * end + sizeof size, digest);
    sb_hex_encode(digest, SB_FILE_HASH_SIZE / 2, out);
}
