#include "object/eh_frame.h"

#include "arch/rule.h"

#include <string.h>

/* .eh_frame_hdr's sorted table: pairs of a function and its FDE, as offsets from the header. */
typedef struct search_table {
    const uint8_t *pairs;
    size_t count;
    uintptr_t eh_frame;
} search_table;

enum { FUNCTION, FDE, PAIR_SIZE = 2 * sizeof(int32_t) };

static sb_reader reader_at(const sb_unwind_tables *tables, uintptr_t address) {
    if (address < tables->start || address > tables->end) return (sb_reader){.failed = true};
    return (sb_reader){(const uint8_t *)(address + tables->shift),
                       (const uint8_t *)(tables->end + tables->shift), tables->shift, false};
}

static bool read_search_table(const sb_unwind_tables *tables, search_table *out) {
    if (tables->index == 0) return false;
    sb_reader header = reader_at(tables, tables->index);
    const uint8_t version = sb_read_byte(&header);
    const uint8_t pointer_encoding = sb_read_byte(&header);
    const uint8_t count_encoding = sb_read_byte(&header);
    const uint8_t pair_encoding = sb_read_byte(&header);
    out->eh_frame = sb_read_pointer(&header, pointer_encoding);
    out->count = sb_read_pointer(&header, count_encoding);
    out->pairs = header.at;
    return !header.failed && version == 1 && out->count > 0 &&
           pair_encoding == (SB_EH_DATA_RELATIVE | SB_EH_SDATA4) &&
           out->count <= sb_reader_left(&header) / PAIR_SIZE;
}

static uintptr_t pair_field(const sb_unwind_tables *tables, const search_table *table, size_t pair,
                            size_t field) {
    int32_t offset = 0;
    memcpy(&offset, table->pairs + pair * PAIR_SIZE + field * sizeof offset, sizeof offset);
    return tables->index + (uintptr_t)(intptr_t)offset;
}

static sb_reader record_at(const sb_unwind_tables *tables, uintptr_t address) {
    sb_reader reader = reader_at(tables, address);
    uint64_t length = sb_read_unsigned(&reader, sizeof(uint32_t));
    if (length == UINT32_MAX) length = sb_read_unsigned(&reader, sizeof(uint64_t));
    return reader.failed ? reader : sb_read_block(&reader, length);
}

static bool read_augmentation(sb_reader letters, sb_reader data, sb_eh_entry *out) {
    for (uint8_t letter; (letter = sb_read_byte(&letters));) {
        switch (letter) {
        case 'R': out->pointer_encoding = sb_read_byte(&data); break;
        case 'S': out->is_signal_frame = true; break;
        case 'L': sb_read_byte(&data); break;
        case 'P': sb_read_pointer(&data, sb_read_byte(&data) & SB_EH_FORMAT_MASK); break;
        case 'B': /* arm64's marks for its second signing key and for tagged stacks */
        case 'G': break;
        default: return false;
        }
    }
    return !data.failed;
}

/* What a CIE has where an FDE refers to its CIE. */
static uint32_t mark_of_cie(const sb_unwind_tables *tables) {
    return tables->is_debug_frame ? UINT32_MAX : 0;
}

static bool read_cie(const sb_unwind_tables *tables, uintptr_t address, sb_eh_entry *out,
                     bool *has_augmentation) {
    sb_reader cie = record_at(tables, address);
    if (sb_read_unsigned(&cie, sizeof(uint32_t)) != mark_of_cie(tables)) return false;
    const uint8_t version = sb_read_byte(&cie);
    if (version != 1 && version != 3 && version != 4) return false;
    sb_reader letters = cie;
    while (sb_read_byte(&cie) != 0) continue;
    if (version == 4) sb_read_block(&cie, 2); /* the sizes of an address and of a segment */
    out->code_alignment = sb_read_uleb(&cie);
    out->data_alignment = sb_read_sleb(&cie);
    const uint64_t return_column = version == 1 ? sb_read_byte(&cie) : sb_read_uleb(&cie);
    out->return_register = SB_REGISTER_OF_COLUMN(return_column);
    out->pointer_encoding = 0;
    out->is_signal_frame = false;
    /* Older Clang leaves out epilogues, except on x86. GCC on arm64 differs by counting in words.
     */
    out->describes_only_body = SB_HAS_LINK_REGISTER && out->code_alignment == 1;

    const uint8_t first = sb_read_byte(&letters);
    *has_augmentation = first == 'z';
    if (*has_augmentation
            ? !read_augmentation(letters, sb_read_block(&cie, sb_read_uleb(&cie)), out)
            : first != 0)
        return false;
    out->initial_instructions = cie;
    return !cie.failed;
}

bool sb_eh_read(const sb_unwind_tables *tables, uintptr_t address, sb_eh_entry *out) {
    sb_reader fde = record_at(tables, address);
    const uintptr_t position = (uintptr_t)fde.at - tables->shift;
    const uintptr_t to_cie = (uintptr_t)sb_read_unsigned(&fde, sizeof(uint32_t));
    const uintptr_t cie = tables->is_debug_frame ? tables->start + to_cie : position - to_cie;
    bool has_augmentation = false;
    if (to_cie == mark_of_cie(tables) || !read_cie(tables, cie, out, &has_augmentation))
        return false;
    out->function_start = sb_read_pointer(&fde, out->pointer_encoding);
    if (tables->is_debug_frame) out->function_start += tables->base;
    out->function_end =
        out->function_start + sb_read_pointer(&fde, out->pointer_encoding & SB_EH_FORMAT_MASK);
    if (has_augmentation) sb_read_block(&fde, sb_read_uleb(&fde));
    out->instructions = fde;
    return !fde.failed;
}

bool sb_eh_find(const sb_unwind_tables *tables, uintptr_t address, sb_eh_entry *out) {
    search_table table;
    if (!read_search_table(tables, &table)) return false;
    size_t low = 0;
    for (size_t high = table.count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (pair_field(tables, &table, middle, FUNCTION) <= address)
            low = middle;
        else
            high = middle;
    }
    return sb_eh_read(tables, pair_field(tables, &table, low, FDE), out) &&
           address >= out->function_start && address < out->function_end;
}

uintptr_t sb_eh_next(const sb_unwind_tables *tables, uintptr_t address) {
    const sb_reader record = record_at(tables, address);
    return record.failed || sb_reader_left(&record) == 0 ? 0
                                                         : (uintptr_t)record.end - tables->shift;
}

bool sb_eh_is_indexed(const sb_unwind_tables *tables) {
    search_table table;
    return read_search_table(tables, &table) && table.eh_frame >= tables->start &&
           table.eh_frame < tables->end;
}

void sb_eh_narrow(sb_unwind_tables *tables) {
    search_table table;
    if (!read_search_table(tables, &table)) {
        *tables = (sb_unwind_tables){0};
        return;
    }
    uintptr_t last_fde = 0;
    for (size_t i = 0; i < table.count; i++)
        last_fde = SB_MAX(last_fde, pair_field(tables, &table, i, FDE));
    const sb_reader last = record_at(tables, last_fde);
    const uintptr_t table_end = (uintptr_t)(table.pairs + table.count * PAIR_SIZE);
    if (!last.failed) tables->end = SB_MAX((uintptr_t)last.end, table_end) - tables->shift;
    tables->start = SB_MAX(tables->start, SB_MIN(tables->index, table.eh_frame));
}
