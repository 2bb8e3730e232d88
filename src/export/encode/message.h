/* message.h: builds protobuf-c messages in an arena, and packs and compresses them.
 * When memory runs out the arena is marked, and packing then fails. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/text.h"

#include <protobuf-c/protobuf-c.h>

/* Initialised messages: one, or an array of pointers for a repeated field. Either may be NULL. */
void *sb_message_new(sb_arena *arena, const ProtobufCMessageDescriptor *type);
void *sb_message_list(sb_arena *arena, const ProtobufCMessageDescriptor *type, size_t count);

/* Both append to `out`, and return false if memory ran out. */
bool sb_message_pack(const sb_arena *arena, const void *message, sb_buffer *out);
bool sb_gzip(const sb_buffer *data, sb_buffer *out);

/* protobuf-c's fields are not const, though packing never writes through them. */
static inline void *sb_unconst(const void *pointer) {
    return (void *)(uintptr_t)pointer;
}
/* Returns the size, or 0 if the data is not gzip or does not fit. */
size_t sb_gunzip_briefly(sb_slice data, uint8_t *out, size_t capacity);
