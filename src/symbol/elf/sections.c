#include "symbol/elf/sections.h"

#include "base/alloc.h"
#include "os/library.h"

#include <zlib.h>

/* Not every system's elf.h has these. */
#define IS_COMPRESSED 0x800
#define COMPRESSED_WITH_ZLIB 1

typedef struct compression {
    uint32_t type;
    uintptr_t size, alignment;
} compression;

static compression compression_of(const sb_elf *elf, const sb_elf_section *section) {
    compression header = {.size = (uintptr_t)section->sh_size};
    if (section->sh_flags & IS_COMPRESSED) sb_elf_read(elf, section, 0, &header, sizeof header);
    return header;
}

uint64_t sb_section_size(const sb_elf *elf, const sb_elf_section *section) {
    return section ? compression_of(elf, section).size : 0;
}

bool sb_zstd_expand(void *out, size_t size, const void *packed, size_t packed_size) {
    static const sb_library_symbol symbol = {"ZSTD_decompress", 0};
    size_t (*decompress)(void *out, size_t capacity, const void *data, size_t size) = NULL;
    return !sb_library_load(SB_LIBRARY_ZSTD, &symbol, 1, (void *)&decompress) &&
           decompress(out, size, packed, packed_size) == size;
}

static void *allocate_for_zlib(void *unused, uInt count, uInt size) {
    (void)unused;
    return sb_alloc(count, size);
}

static void *allocate_for_xz(void *unused, size_t count, size_t size) {
    (void)unused;
    return sb_alloc(count, size);
}

static void release(void *unused, void *block) {
    (void)unused;
    sb_free(block);
}

static bool zlib_expand(void *out, size_t size, void *packed, size_t packed_size) {
    z_stream stream = {.next_in = packed,
                       .avail_in = (uInt)packed_size,
                       .next_out = out,
                       .avail_out = (uInt)size,
                       .zalloc = allocate_for_zlib,
                       .zfree = release};
    if (inflateInit(&stream) != Z_OK) return false;
    const bool is_whole = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.total_out == size;
    inflateEnd(&stream);
    return is_whole;
}

/* From `offset` to the end; the caller frees it. */
static uint8_t *read_rest(const sb_elf *elf, const sb_elf_section *section, size_t offset,
                          size_t limit, size_t *size) {
    if (section->sh_size <= offset || section->sh_size - offset > limit) return NULL;
    *size = (size_t)section->sh_size - offset;
    uint8_t *bytes = sb_alloc(1, *size);
    if (bytes && sb_elf_read(elf, section, offset, bytes, *size) == *size) return bytes;
    sb_free(bytes);
    return NULL;
}

bool sb_section_read(const sb_elf *elf, const sb_elf_section *section, void *out, size_t size) {
    if (!(section->sh_flags & IS_COMPRESSED))
        return sb_elf_read(elf, section, 0, out, size) == size;
    const uint32_t type = compression_of(elf, section).type;
    size_t packed_size = 0;
    uint8_t *packed = read_rest(elf, section, sizeof(compression), 2 * size + SB_KIB, &packed_size);
    const bool is_read = packed && (type == COMPRESSED_WITH_ZLIB
                                        ? zlib_expand(out, size, packed, packed_size)
                                        : type == SB_COMPRESSED_WITH_ZSTD &&
                                              sb_zstd_expand(out, size, packed, packed_size));
    sb_free(packed);
    return is_read;
}

typedef struct xz_allocator {
    void *(*allocate)(void *context, size_t count, size_t size);
    void (*release)(void *context, void *block);
    void *context;
} xz_allocator;

const char *sb_section_read_xz(const sb_elf *elf, const sb_elf_section *section, size_t limit,
                               sb_buffer *out) {
    enum { FINISHED = 0, NEEDS_ROOM = 10 };
    static const sb_library_symbol symbol = {"lzma_stream_buffer_decode", 0};
    static const xz_allocator allocator = {allocate_for_xz, release, NULL};
    int (*decode)(uint64_t * memory, uint32_t flags, const xz_allocator *allocator,
                  const uint8_t *in, size_t *in_used, size_t in_size, uint8_t *out,
                  size_t *out_used, size_t out_size) = NULL;
    const char *problem = sb_library_load(SB_LIBRARY_LZMA, &symbol, 1, (void *)&decode);
    if (problem) return problem;
    size_t packed_size = 0;
    uint8_t *packed = read_rest(elf, section, 0, limit, &packed_size);
    int result = NEEDS_ROOM;
    for (size_t room = 4 * packed_size; packed && result == NEEDS_ROOM && room < 2 * limit;
         room *= 2) {
        if (!sb_buffer_reserve(out, SB_MIN(room, limit))) break;
        /* Its dictionary is touched only as far as the output reaches. */
        uint64_t memory = 128 * SB_MIB;
        size_t used = 0;
        result = decode(&memory, 0, &allocator, packed, &used, packed_size, out->data, &out->size,
                        out->capacity);
    }
    sb_free(packed);
    return result == FINISHED     ? NULL
           : result == NEEDS_ROOM ? "it takes more than STACKBEAT_SYMBOL_MEMORY"
                                  : "it is damaged";
}
