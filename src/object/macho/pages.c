#include "object/macho/pages.h"

#include "object/dwarf_reader.h"

enum { WORD = 4, HALF = 2, VERSION = 1, REGULAR = 2, COMPRESSED = 3, OFFSET_BITS = 24 };

/* Records of a fixed size that are known to lie within the section. */
typedef struct array {
    const uint8_t *first;
    size_t count;
    size_t record_size;
} array;

static sb_reader skip(sb_reader reader, uint64_t size) {
    sb_read_block(&reader, size);
    return reader;
}

/* Reads an offset from `origin` and a count. The array is empty unless it fits. */
static array read_array(sb_reader *fields, size_t field_size, sb_reader origin,
                        size_t record_size) {
    const sb_reader records = skip(origin, sb_read_unsigned(fields, field_size));
    const size_t count = sb_read_unsigned(fields, field_size);
    return (array){records.at, count <= sb_reader_left(&records) / record_size ? count : 0,
                   record_size};
}

static uint32_t word_of(array records, size_t record, size_t word) {
    const uint8_t *at = records.first + record * records.record_size + word * WORD;
    return (uint32_t)sb_read_unsigned(&(sb_reader){at, at + WORD, 0, false}, WORD);
}

/* How many records begin, by the masked first word, at or before the offset. */
static size_t count_up_to(array records, uint32_t mask, uintptr_t offset) {
    size_t low = 0;
    for (size_t high = records.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if ((word_of(records, middle, 0) & mask) <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Narrows `entry`, which spans the page, to the record for the address, and returns its number plus
 * one; or 0. The records' offsets count from `origin`. */
static size_t narrow(array records, uint32_t mask, uintptr_t origin, uintptr_t address,
                     sb_compact_entry *entry) {
    const size_t next = count_up_to(records, mask, address - origin);
    if (next > 0) entry->start = origin + (word_of(records, next - 1, 0) & mask);
    if (next < records.count) entry->end = origin + (word_of(records, next, 0) & mask);
    return next;
}

static bool search_regular(sb_reader page, uintptr_t base, uintptr_t address,
                           sb_compact_entry *entry) {
    sb_reader fields = skip(page, WORD);
    const array records = read_array(&fields, HALF, page, 2 * (size_t)WORD);
    const size_t next = narrow(records, UINT32_MAX, base, address, entry);
    if (next > 0) entry->encoding = word_of(records, next - 1, 1);
    return next > 0;
}

static bool search_compressed(sb_reader page, array common, uintptr_t address,
                              sb_compact_entry *entry) {
    sb_reader fields = skip(page, WORD);
    const array records = read_array(&fields, HALF, page, WORD);
    const array own = read_array(&fields, HALF, page, WORD);
    const size_t next = narrow(records, (1U << OFFSET_BITS) - 1, entry->start, address, entry);
    if (next == 0) return false;
    const size_t choice = word_of(records, next - 1, 0) >> OFFSET_BITS;
    if (choice >= common.count + own.count) return false;
    entry->encoding =
        choice < common.count ? word_of(common, choice, 0) : word_of(own, choice - common.count, 0);
    return true;
}

bool sb_compact_find(const sb_unwind_tables *tables, uintptr_t address, sb_compact_entry *out) {
    if (tables->native_size == 0 || tables->native < tables->start ||
        tables->native > tables->end || tables->native_size > tables->end - tables->native)
        return false;
    const uint8_t *bytes = (const uint8_t *)(tables->native + tables->shift);
    const sb_reader section = {bytes, bytes + tables->native_size, 0, false};
    sb_reader fields = section;
    if (sb_read_unsigned(&fields, WORD) != VERSION) return false;
    const array common = read_array(&fields, WORD, section, WORD);
    read_array(&fields, WORD, section, WORD); /* the personality routines */
    const array index = read_array(&fields, WORD, section, 3 * (size_t)WORD);

    /* The last record of the index only says where the one before it ends. */
    const size_t next = narrow(index, UINT32_MAX, tables->base, address, out);
    if (next == 0 || next == index.count) return false;
    const sb_reader page = skip(section, word_of(index, next - 1, 1));
    fields = page;
    switch (sb_read_unsigned(&fields, WORD)) {
    case REGULAR: return search_regular(page, tables->base, address, out);
    case COMPRESSED: return search_compressed(page, common, address, out);
    default: return false;
    }
}
