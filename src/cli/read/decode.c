#include "cli/read/decode.h"

#include "cli/read/builder.h"

#include <string.h>
#include <zlib.h>

/* A file may take this much memory, and so many times its size more: as it is stored, and as it is
 * once expanded. Real profiles need far less, and one that is built to swell is refused early. */
#define LEAST_ALLOWANCE ((uint64_t)256 * SB_MIB)
#define STORED_FACTOR 400
#define EXPANDED_FACTOR 24

static bool is_gzipped(const sb_buffer *bytes) {
    return bytes->size >= 2 && bytes->data[0] == 0x1F && bytes->data[1] == 0x8B;
}

static const char *inflate_all(z_stream *stream, sb_buffer *out) {
    for (int status = Z_OK; status != Z_STREAM_END;) {
        if (out->size > SB_LARGEST_PROFILE) return "expands to over 1 GB";
        if (out->size > LEAST_ALLOWANCE + (uint64_t)stream->total_in * STORED_FACTOR)
            return SB_SWELLS;
        if (!sb_buffer_reserve(out, 64 * SB_KIB)) return SB_TOO_LARGE;
        stream->next_out = out->data + out->size;
        stream->avail_out = (uInt)SB_MIN(out->capacity - out->size, 16 * SB_MIB);
        status = inflate(stream, Z_NO_FLUSH);
        out->size = stream->total_out;
        if (status == Z_BUF_ERROR) return "is truncated: its gzip stream ends too soon";
        if (status == Z_MEM_ERROR) return SB_TOO_LARGE;
        if (status != Z_OK && status != Z_STREAM_END) return "is damaged: it is not valid gzip";
    }
    return stream->avail_in == 0 ? NULL : "has more after its end; profiles cannot be concatenated";
}

const char *sb_gunzip(const sb_buffer *bytes, sb_buffer *out) {
    enum { GZIP_WRAPPER = 16 };
    z_stream stream = {.next_in = bytes->data, .avail_in = (uInt)bytes->size};
    if (inflateInit2(&stream, MAX_WBITS + GZIP_WRAPPER) != Z_OK) return SB_TOO_LARGE;
    const char *problem = inflate_all(&stream, out);
    inflateEnd(&stream);
    return problem;
}

static bool begins_with(const sb_buffer *bytes, const char *start, size_t size) {
    return bytes->size >= size && memcmp(bytes->data, start, size) == 0;
}

#define BEGINS_WITH(bytes, literal) begins_with(bytes, literal, sizeof(literal) - 1)
#define CONVERT "; \"go tool pprof -proto PROGRAM FILE\" converts it"

static const char *name_foreign_format(const sb_buffer *bytes) {
    /* The words 0 and 3, of either size. */
    if (BEGINS_WITH(bytes, "\0\0\0\0\0\0\0\0\3\0\0\0") || BEGINS_WITH(bytes, "\0\0\0\0\3\0\0\0"))
        return "is a CPU profile in the legacy format of gperftools" CONVERT;
    if (BEGINS_WITH(bytes, "heap profile:"))
        return "is a heap profile in the legacy format of gperftools" CONVERT;
    if (BEGINS_WITH(bytes, "--- ")) return "is a profile in a legacy format of gperftools" CONVERT;
    if (BEGINS_WITH(bytes, "heap_v2/")) return "is a heap profile of jemalloc, which jeprof reads";
    if (BEGINS_WITH(bytes, "\xFF\xFE") || BEGINS_WITH(bytes, "\xFE\xFF"))
        return "is text in UTF-16, as PowerShell's > writes it; folded text must be UTF-8, as from "
               "-o";
    return "is not a pprof or OTLP profile or folded text, or is only part of one";
}

const char *sb_read_profile(sb_stacks *stacks, const sb_buffer *bytes, sb_reading *reading) {
    if (bytes->size == 0) return "is empty";
    sb_builder builder = {.stacks = stacks, .reading = reading};
    const uint64_t stored = bytes->size;
    sb_buffer expanded = {0};
    if (is_gzipped(bytes)) {
        builder.problem = sb_gunzip(bytes, &expanded);
        bytes = &expanded;
    }
    builder.allowance =
        LEAST_ALLOWANCE + SB_MIN(stored * STORED_FACTOR, (uint64_t)bytes->size * EXPANDED_FACTOR);
    reading->is_foreign = !builder.problem && !sb_read_pprof(&builder, bytes) &&
                          !sb_read_otlp(&builder, bytes) && !builder.problem &&
                          !sb_read_folded(&builder, bytes) && !builder.problem;
    if (reading->is_foreign) builder.problem = name_foreign_format(bytes);
    sb_buffer_free(&expanded);
    sb_builder_free(&builder);
    return builder.problem;
}
