/* dwarf_reader.h: bounded reads of DWARF's encodings. After a read past the end, `failed` is set
 * and every read gives 0. All of it is signal-safe. */
#pragma once

#include "base/common.h"

typedef struct sb_reader {
    const uint8_t *at;
    const uint8_t *end;
    uintptr_t shift; /* where these bytes are, minus where the program has them */
    bool failed;
} sb_reader;

/* Pointer encodings: a format in the low bits, and what it is relative to in the high bits. */
enum {
    SB_EH_FORMAT_MASK = 0x0F,
    SB_EH_SDATA4 = 0x0B,
    SB_EH_BASE_MASK = 0x70,
    SB_EH_PC_RELATIVE = 0x10,
    SB_EH_DATA_RELATIVE = 0x30
};

static inline size_t sb_reader_left(const sb_reader *reader) {
    return (size_t)(reader->end - reader->at);
}

/* Splits off the next `size` bytes. */
SB_SIGNAL_SAFE sb_reader sb_read_block(sb_reader *reader, uint64_t size);
SB_SIGNAL_SAFE uint64_t sb_read_unsigned(sb_reader *reader, size_t size); /* native order */
SB_SIGNAL_SAFE int64_t sb_read_signed(sb_reader *reader, size_t size);
SB_SIGNAL_SAFE uint64_t sb_read_uleb(sb_reader *reader);
SB_SIGNAL_SAFE int64_t sb_read_sleb(sb_reader *reader);
SB_SIGNAL_SAFE uintptr_t sb_read_pointer(sb_reader *reader, uint8_t encoding);

SB_SIGNAL_SAFE static inline uint8_t sb_read_byte(sb_reader *reader) {
    if (reader->at < reader->end) return *reader->at++;
    reader->failed = true;
    return 0;
}
