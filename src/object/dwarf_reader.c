#include "object/dwarf_reader.h"

static void fail(sb_reader *reader) {
    reader->failed = true;
    reader->at = reader->end;
}

sb_reader sb_read_block(sb_reader *reader, uint64_t size) {
    if (size > sb_reader_left(reader)) {
        fail(reader);
        return *reader;
    }
    sb_reader block = *reader;
    reader->at += size;
    block.end = reader->at;
    return block;
}

uint64_t sb_read_unsigned(sb_reader *reader, size_t size) {
    uint64_t value = 0;
    const uint16_t one = 1;
    const bool little_endian = *(const uint8_t *)&one == 1;
    for (size_t i = 0; i < size; i++)
        value |= (uint64_t)sb_read_byte(reader) << (8 * (little_endian ? i : size - 1 - i));
    return reader->failed ? 0 : value;
}

static int64_t extend_sign(uint64_t value, size_t bits) {
    if (bits > 0 && bits < 64 && (value >> (bits - 1) & 1)) value |= UINT64_MAX << bits;
    return (int64_t)value;
}

int64_t sb_read_signed(sb_reader *reader, size_t size) {
    return extend_sign(sb_read_unsigned(reader, size), 8 * size);
}

static uint64_t read_leb(sb_reader *reader, size_t *bits) {
    uint64_t value = 0;
    uint8_t byte = 0;
    do {
        byte = sb_read_byte(reader);
        if (*bits < 64) value |= (uint64_t)(byte & 0x7F) << *bits;
        *bits += 7;
    } while (byte & 0x80);
    return value;
}

uint64_t sb_read_uleb(sb_reader *reader) {
    size_t bits = 0;
    return read_leb(reader, &bits);
}

int64_t sb_read_sleb(sb_reader *reader) {
    size_t bits = 0;
    uint64_t value = read_leb(reader, &bits);
    return extend_sign(value, bits);
}

uintptr_t sb_read_pointer(sb_reader *reader, uint8_t encoding) {
    enum { NATIVE = 0, LEB = 1, LARGEST = 4, SIGNED = 8 };
    const uintptr_t position = (uintptr_t)reader->at - reader->shift;
    const unsigned width = encoding & 7;
    const unsigned base = encoding & SB_EH_BASE_MASK;
    if (width > LARGEST || (base != 0 && base != SB_EH_PC_RELATIVE)) {
        fail(reader);
        return 0;
    }
    const size_t size = width == NATIVE ? sizeof(uintptr_t) : (size_t)1 << (width - 1);
    uint64_t value = 0;
    if (encoding & SIGNED)
        value = (uint64_t)(width == LEB ? sb_read_sleb(reader) : sb_read_signed(reader, size));
    else
        value = width == LEB ? sb_read_uleb(reader) : sb_read_unsigned(reader, size);
    return (uintptr_t)value + (base == SB_EH_PC_RELATIVE ? position : 0);
}
