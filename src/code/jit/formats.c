#include "code/jit/formats.h"

#include <string.h>

#define JITDUMP_MAGIC 0x4A695444
#define JITDUMP_HEADER 40
#define V8_PADDING 0xDEADBEEF
#define COUNTS_CYCLES 1
#define RECORD_PREFIX 16
#define LOAD_FIELDS 40
/* V8 and LLVM number their lines' code as perf will place it, after an ELF header. */
#define ELF_HEADER 64

enum { LOAD, MOVE, LINES, CLOSE, UNWINDING };

static bool take_hex(sb_slice *line, uintptr_t *out) {
    *line = sb_slice_trim(*line);
    sb_slice_skip(line, "0x");
    size_t count = 0;
    for (*out = 0; count < line->length && sb_hex_digit(line->start[count]) >= 0; count++) {
        if (*out > UINTPTR_MAX / 16) return false;
        *out = *out * 16 + (uintptr_t)sb_hex_digit(line->start[count]);
    }
    *line = (sb_slice){line->start + count, line->length - count};
    return count > 0 && line->length > 0 && (line->start[0] == ' ' || line->start[0] == '\t');
}

size_t sb_read_perf_map(sb_jit_reader *reader, sb_slice bytes) {
    size_t used = 0;
    for (const char *end; (end = memchr(bytes.start + used, '\n', bytes.length - used));) {
        sb_slice line = {bytes.start + used, (size_t)(end - bytes.start) - used};
        used += line.length + 1;
        /* Old code has usually been idle for a while, and new code runs at once. */
        sb_jit_range range = {.time = reader->since, .subjects = SB_JIT_NAME};
        uintptr_t size = 0;
        if (!take_hex(&line, &range.start) || !take_hex(&line, &size)) continue;
        range.size = size;
        range.name = sb_slice_trim(line);
        reader->take(reader->context, &range);
    }
    return used;
}

/* LuaJIT registers a function without instructions, only to catch exceptions. */
static bool read_function(const sb_unwind_tables *section, uintptr_t at, sb_eh_entry *out) {
    if (!sb_eh_read(section, at, out)) return false;
    out->is_signal_frame = false;
    for (const uint8_t *byte = out->instructions.at; byte < out->instructions.end; byte++)
        if (*byte != 0) return true;
    return false;
}

void sb_read_frames(const sb_jit_reader *reader, const sb_unwind_tables *section, uintptr_t first,
                    bool is_gone) {
    for (uintptr_t at = first, next = 0; (next = sb_eh_next(section, at)); at = next) {
        sb_eh_entry entry;
        if (!read_function(section, at, &entry)) continue;
        reader->take(reader->context,
                     &(sb_jit_range){entry.function_start,
                                     entry.function_end - entry.function_start, reader->now,
                                     SB_JIT_FRAMES, .frames = is_gone ? NULL : &entry});
    }
}

static sb_reader reader_of(const sb_buffer *bytes) {
    const uint8_t *start = bytes->size > 0 ? bytes->data : (const uint8_t *)"";
    return (sb_reader){.at = start, .end = start + bytes->size};
}

static sb_slice read_text(sb_reader *in) {
    const char *start = (const char *)in->at;
    size_t length = 0;
    while (sb_read_byte(in) != 0) length++;
    return (sb_slice){start, length};
}

/* Its addresses count from where perf would put it, so only its instructions are used. */
static bool find_frames(const sb_buffer *stored, const sb_jit_range *range, sb_eh_entry *out) {
    sb_reader in = reader_of(stored);
    const uint64_t size = sb_read_unsigned(&in, 8);
    const uint64_t index_size = sb_read_unsigned(&in, 8);
    sb_read_block(&in, 8);
    sb_reader data = sb_read_block(&in, size);
    if (in.failed || size <= index_size) return false;
    if (data.at[0] == 1) sb_read_block(&data, index_size); /* the index may come first */
    const sb_unwind_tables section = {.start = (uintptr_t)data.at, .end = (uintptr_t)data.end};
    if (!read_function(&section, sb_eh_next(&section, section.start), out)) return false;
    out->function_start = range->start;
    out->function_end = range->start + range->size;
    return true;
}

/* Lines of other files than the first, which were inlined, become 0. */
static void find_lines(const sb_jit_reader *reader, sb_jit_range *range, sb_buffer *out) {
    sb_reader in = reader_of(&reader->lines);
    if (sb_read_unsigned(&in, 8) != range->start) return;
    uint64_t base = range->start;
    uint64_t least = 0;
    bool is_same_file = true;
    for (uint64_t left = sb_read_unsigned(&in, 8); left > 0 && !in.failed; left--) {
        const uint64_t address = sb_read_unsigned(&in, 8);
        const uint32_t number = (uint32_t)sb_read_unsigned(&in, 4);
        sb_read_block(&in, 4);
        const sb_slice file = read_text(&in);
        if (!range->file.start) {
            range->file = file;
            if (reader->is_from_v8 || address == base + ELF_HEADER) base += ELF_HEADER;
        }
        if (!sb_slice_is(file, "\xFF")) is_same_file = sb_slices_match(file, range->file);
        if (in.failed || address - base >= range->size || address - base < least) continue;
        least = address - base;
        sb_buffer_append(out, &(sb_jit_line){(uint32_t)least, is_same_file ? number : 0},
                         sizeof(sb_jit_line));
    }
    range->lines = SB_ITEMS(out, sb_jit_line);
    range->line_count = SB_ITEM_COUNT(out, sb_jit_line);
}

static void read_load(sb_jit_reader *reader, sb_reader in, int64_t time) {
    sb_jit_range range = {.time = time, .subjects = SB_JIT_NAME | SB_JIT_FRAMES};
    sb_read_block(&in, 16);
    range.start = (uintptr_t)sb_read_unsigned(&in, 8);
    range.size = (size_t)sb_read_unsigned(&in, 8);
    sb_read_block(&in, 8);
    if (in.failed) return;
    range.name = read_text(&in);
    sb_eh_entry frames;
    sb_buffer lines = {0};
    if (find_frames(&reader->frames, &range, &frames)) range.frames = &frames;
    find_lines(reader, &range, &lines);
    reader->take(reader->context, &range);
    sb_buffer_free(&lines);
    reader->lines.size = reader->frames.size = 0;
}

static void read_record(sb_jit_reader *reader, uint64_t type, sb_reader in, int64_t time) {
    if (!reader->has_own_times || time <= 0 || time > reader->now) time = reader->since;
    if (type == LOAD) {
        read_load(reader, in, time);
    } else if (type == MOVE) {
        sb_read_block(&in, 16);
        const uintptr_t from = (uintptr_t)sb_read_unsigned(&in, 8);
        const uintptr_t to = (uintptr_t)sb_read_unsigned(&in, 8);
        if (!in.failed) reader->move(reader->context, from, to, time);
    } else if (type == LINES || type == UNWINDING) {
        sb_buffer *kept = type == LINES ? &reader->lines : &reader->frames;
        kept->size = 0;
        if (sb_reader_left(&in) > 0) sb_buffer_append(kept, in.at, sb_reader_left(&in));
    }
}

static size_t read_header(sb_jit_reader *reader, sb_reader in) {
    if (sb_reader_left(&in) < JITDUMP_HEADER) return 0;
    const uint64_t magic = sb_read_unsigned(&in, 4);
    sb_read_block(&in, 4);
    const uint64_t size = sb_read_unsigned(&in, 4);
    sb_read_block(&in, 4);
    reader->is_from_v8 = sb_read_unsigned(&in, 4) == V8_PADDING;
    sb_read_block(&in, 12);
    reader->has_own_times = !(sb_read_unsigned(&in, 8) & COUNTS_CYCLES);
    reader->is_damaged = magic != JITDUMP_MAGIC || size < JITDUMP_HEADER || size > SB_MIB;
    reader->has_header = true;
    return (size_t)size;
}

size_t sb_read_jitdump(sb_jit_reader *reader, sb_slice bytes) {
    const uint8_t *start = (const uint8_t *)bytes.start;
    const uint8_t *end = start + bytes.length;
    size_t used =
        reader->has_header ? 0 : read_header(reader, (sb_reader){.at = start, .end = end});
    while (reader->has_header && !reader->is_damaged && used + RECORD_PREFIX <= bytes.length) {
        sb_reader in = {.at = start + used, .end = end};
        const uint64_t type = sb_read_unsigned(&in, 4);
        const uint64_t size = sb_read_unsigned(&in, 4);
        const int64_t time = (int64_t)sb_read_unsigned(&in, 8);
        reader->is_damaged = size < RECORD_PREFIX || size > 2 * SB_JIT_LARGEST_RANGE;
        const size_t there = (size_t)SB_MIN(size - RECORD_PREFIX, sb_reader_left(&in));
        const bool has_name = type == LOAD && there > LOAD_FIELDS + SB_JIT_LONGEST_NAME;
        if (reader->is_damaged ||
            (there < size - RECORD_PREFIX && !has_name && there < SB_JIT_LARGEST_RECORD))
            break;
        read_record(reader, type, sb_read_block(&in, there), time);
        used += (size_t)size;
    }
    return used;
}

void sb_jit_reader_reset(sb_jit_reader *reader) {
    sb_buffer_free(&reader->lines);
    sb_buffer_free(&reader->frames);
    reader->has_header = reader->is_damaged = false;
}
