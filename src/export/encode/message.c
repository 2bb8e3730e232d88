#include "export/encode/message.h"

#include "base/alloc.h"

#include <zlib.h>

void *sb_message_new(sb_arena *arena, const ProtobufCMessageDescriptor *type) {
    void *message = sb_arena_alloc(arena, 1, type->sizeof_message);
    if (message) protobuf_c_message_init(type, message);
    return message;
}

void *sb_message_list(sb_arena *arena, const ProtobufCMessageDescriptor *type, size_t count) {
    void **list = sb_arena_alloc(arena, count, sizeof *list);
    char *messages = sb_arena_alloc(arena, count, type->sizeof_message);
    if (!list || !messages) return NULL;
    for (size_t i = 0; i < count; i++) {
        list[i] = messages + i * type->sizeof_message;
        protobuf_c_message_init(type, list[i]);
    }
    return list;
}

bool sb_message_pack(const sb_arena *arena, const void *message, sb_buffer *out) {
    if (arena->failed) return false;
    uint8_t *bytes = sb_buffer_extend(out, protobuf_c_message_get_packed_size(message));
    if (bytes) protobuf_c_message_pack(message, bytes);
    return bytes != NULL;
}

static void *allocate_for_zlib(void *unused, unsigned count, unsigned size) {
    (void)unused;
    return sb_realloc(NULL, (size_t)count * size);
}

static void free_for_zlib(void *unused, void *block) {
    (void)unused;
    sb_free(block);
}

enum { LARGEST_WINDOW = 15, GZIP_WRAPPER = 16, DEFAULT_MEMORY = 8 };

bool sb_gzip(const sb_buffer *data, sb_buffer *out) {
    z_stream stream = {.zalloc = allocate_for_zlib, .zfree = free_for_zlib};
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, LARGEST_WINDOW + GZIP_WRAPPER,
                     DEFAULT_MEMORY, Z_DEFAULT_STRATEGY) != Z_OK)
        return false;
    const size_t bound = deflateBound(&stream, (uLong)data->size);
    bool done = sb_buffer_reserve(out, bound);
    if (done) {
        stream.next_in = data->data;
        stream.avail_in = (uInt)data->size;
        stream.next_out = out->data + out->size;
        stream.avail_out = (uInt)bound;
        done = deflate(&stream, Z_FINISH) == Z_STREAM_END;
        if (done) out->size += stream.total_out;
    }
    deflateEnd(&stream);
    return done;
}

size_t sb_gunzip_briefly(sb_slice data, uint8_t *out, size_t capacity) {
    z_stream stream = {.next_in = sb_unconst(data.start),
                       .avail_in = (uInt)data.length,
                       .avail_out = (uInt)capacity,
                       .zalloc = allocate_for_zlib,
                       .zfree = free_for_zlib};
    stream.next_out = out;
    if (inflateInit2(&stream, LARGEST_WINDOW + GZIP_WRAPPER) != Z_OK) return 0;
    const size_t size = inflate(&stream, Z_FINISH) == Z_STREAM_END ? stream.total_out : 0;
    inflateEnd(&stream);
    return size;
}
