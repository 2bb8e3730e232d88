#include "object/macho/macho_file.h"

#include "object/dwarf_reader.h"

#include <string.h>

#define MAGIC 0xFEEDFACFU
#define IN_SHARED_CACHE 0x80000000U
#define HAS_THREAD_LOCALS 0x00800000U
#define HOLDS_INSTRUCTIONS 0x80000400U
#define LARGEST_COMMANDS (16 * SB_MIB)

enum file_type { PROGRAM = 2, LOADER = 7 };
enum command { SYMTAB = 2, DYSYMTAB = 0xB, SEGMENT = 0x19, UUID = 0x1B, FUNCTION_STARTS = 0x26 };
enum { NAME_SIZE = 16, UUID_SIZE = 16, SECTION_TYPE = 0xFF, STUBS = 8 };

typedef struct header {
    uint32_t magic, cpu, cpu_variant, file_type, command_count, commands_size, flags, reserved;
} header;

typedef struct segment {
    char name[NAME_SIZE];
    uint64_t address, size, file_offset, file_size;
    uint32_t widest_access, access, section_count, flags;
} segment;

typedef struct section {
    char name[NAME_SIZE], segment_name[NAME_SIZE];
    uint64_t address, size;
    uint32_t file_offset, alignment, relocations, relocation_count, flags;
    uint32_t first_stub, stub_size, reserved;
} section;

static bool read_record(sb_reader *reader, void *out, size_t size) {
    const sb_reader block = sb_read_block(reader, size);
    if (!block.failed) memcpy(out, block.at, size);
    return !block.failed;
}

static bool is_named(const char name[NAME_SIZE], const char *wanted) {
    return strncmp(name, wanted, NAME_SIZE) == 0;
}

static sb_macho_range within(sb_macho_range outer, uintptr_t start, size_t size) {
    const uintptr_t offset = start - outer.start;
    const bool fits = offset <= outer.size && size <= outer.size - offset;
    return fits ? (sb_macho_range){start, size} : (sb_macho_range){0};
}

static void read_text(sb_reader sections, const segment *text, sb_macho *out) {
    out->slide = out->text.start - text->address;
    out->text.size = text->size;
    section found;
    for (size_t i = 0; i < text->section_count && read_record(&sections, &found, sizeof found);
         i++) {
        const sb_macho_range range = within(out->text, found.address + out->slide, found.size);
        const bool has_stubs = (found.flags & SECTION_TYPE) == STUBS;
        if (is_named(found.name, "__unwind_info"))
            out->unwind_info = range;
        else if (is_named(found.name, "__eh_frame"))
            out->eh_frame = range;
        else if ((found.flags & HOLDS_INSTRUCTIONS) && out->code_count < SB_MACHO_CODE_SECTIONS)
            out->code[out->code_count++] =
                (sb_macho_code){range, has_stubs ? found.stub_size : 0, found.first_stub};
    }
}

/* Its start is an offset in the file, until the segment that maps it is known. */
static sb_macho_range read_table(sb_reader *command, size_t entry_size) {
    const uintptr_t offset = sb_read_unsigned(command, sizeof(uint32_t));
    return (sb_macho_range){offset, sb_read_unsigned(command, sizeof(uint32_t)) * entry_size};
}

static void read_command(uint64_t kind, sb_reader command, segment *link_edit, sb_macho *out) {
    enum { BEFORE_INDIRECT_SYMBOLS = 12 * sizeof(uint32_t) };
    segment found;
    switch (kind) {
    case SEGMENT:
        if (!read_record(&command, &found, sizeof found)) break;
        if (is_named(found.name, "__LINKEDIT")) *link_edit = found;
        if (is_named(found.name, "__TEXT") && out->text.size == 0) read_text(command, &found, out);
        break;
    case SYMTAB:
        out->symbols = read_table(&command, SB_MACHO_SYMBOL_SIZE);
        out->strings = read_table(&command, 1);
        break;
    case DYSYMTAB:
        sb_read_block(&command, BEFORE_INDIRECT_SYMBOLS);
        out->indirect_symbols = read_table(&command, sizeof(uint32_t));
        break;
    case FUNCTION_STARTS: out->function_starts = read_table(&command, 1); break;
    case UUID:
        if (sb_reader_left(&command) < UUID_SIZE) break;
        out->uuid = (sb_macho_range){(uintptr_t)command.at - command.shift, UUID_SIZE};
        break;
    default: break;
    }
}

static void place_tables(const segment *link_edit, sb_macho *out) {
    const sb_macho_range mapped = {link_edit->address + out->slide, link_edit->size};
    sb_macho_range *const tables[] = {&out->symbols, &out->strings, &out->indirect_symbols,
                                      &out->function_starts};
    for (size_t i = 0; i < SB_COUNT_OF(tables); i++)
        *tables[i] = within(mapped, mapped.start + (tables[i]->start - link_edit->file_offset),
                            tables[i]->size);
}

size_t sb_macho_size(const void *bytes) {
    header top;
    memcpy(&top, bytes, sizeof top);
    const bool is_sound = top.magic == MAGIC && top.commands_size <= LARGEST_COMMANDS;
    return is_sound ? sizeof top + top.commands_size : 0;
}

bool sb_macho_parse(const void *bytes, size_t size, uintptr_t address, sb_macho *out) {
    sb_reader reader = {bytes, (const uint8_t *)bytes + size, (uintptr_t)bytes - address, false};
    header top;
    if (!read_record(&reader, &top, sizeof top) || top.magic != MAGIC) return false;
    *out = (sb_macho){.text.start = address, .is_program = top.file_type == PROGRAM};
    out->is_permanent = out->is_program || top.file_type == LOADER ||
                        (top.flags & (IN_SHARED_CACHE | HAS_THREAD_LOCALS));

    segment link_edit = {0};
    for (size_t i = 0; i < top.command_count; i++) {
        const uint64_t kind = sb_read_unsigned(&reader, sizeof(uint32_t));
        const uint64_t length = sb_read_unsigned(&reader, sizeof(uint32_t));
        const sb_reader command = sb_read_block(&reader, length - 2 * sizeof(uint32_t));
        if (command.failed) return false;
        read_command(kind, command, &link_edit, out);
    }
    place_tables(&link_edit, out);
    out->witness = out->uuid.size ? out->uuid.start : address + offsetof(header, commands_size);
    return out->text.size > 0 && out->text.size <= UINTPTR_MAX - address;
}
