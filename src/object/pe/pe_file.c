#include "object/pe/pe_file.h"

#include "os/memory.h"

#include <string.h>

#define MAX_DEBUG_ENTRIES 32

static bool read_raw(const sb_pe *pe, uint64_t offset, void *out, size_t size) {
    return pe->file != SB_NO_FILE ? sb_file_read_at(pe->file, offset, out, size)
                                  : sb_memory_copy(out, pe->base + (uintptr_t)offset, size) == size;
}

static bool read_optional_header(sb_pe *pe, uint64_t offset) {
    enum { NARROW = 0x10B, WIDE = 0x20B, IMAGE_SIZE = 14, NARROW_COUNT = 23, WIDE_COUNT = 27 };
    uint32_t words[WIDE_COUNT + 1 + 2 * SB_PE_TABLES] = {0};
    if (!read_raw(pe, offset, words, SB_MIN(pe->header.optional_size, sizeof words))) return false;
    const uint16_t magic = (uint16_t)words[0];
    const uint32_t *count = &words[magic == WIDE ? WIDE_COUNT : NARROW_COUNT];
    pe->image_size = words[IMAGE_SIZE];
    memcpy(pe->tables, count + 1, SB_MIN(*count, SB_PE_TABLES) * sizeof *pe->tables);
    return magic == NARROW || magic == WIDE;
}

static bool read_headers(sb_pe *pe) {
    enum { MZ = 0x5A4D, PE = 0x4550, HEADER_OFFSET = 15 };
    uint32_t stub[16];
    if (!read_raw(pe, 0, stub, sizeof stub) || (uint16_t)stub[0] != MZ) return false;
    pe->header_offset = stub[HEADER_OFFSET];
    const uint64_t optional = (uint64_t)pe->header_offset + sizeof pe->header;
    if (!read_raw(pe, pe->header_offset, &pe->header, sizeof pe->header)) return false;
    pe->header.section_count = SB_MIN(pe->header.section_count, SB_PE_SECTIONS_MAX);
    return pe->header.signature == PE && read_optional_header(pe, optional) &&
           read_raw(pe, optional + pe->header.optional_size, pe->sections,
                    pe->header.section_count * sizeof *pe->sections);
}

bool sb_pe_open_file(sb_pe *pe, sb_file file) {
    *pe = (sb_pe){.file = file};
    return file != SB_NO_FILE && read_headers(pe);
}

bool sb_pe_open_loaded(sb_pe *pe, uintptr_t base) {
    *pe = (sb_pe){.file = SB_NO_FILE, .base = base};
    return read_headers(pe);
}

const sb_pe_section *sb_pe_section_at(const sb_pe *pe, uint64_t address) {
    for (size_t i = 0; i < pe->header.section_count; i++) {
        const sb_pe_section *section = &pe->sections[i];
        if (address - section->address < section->size &&
            (uint64_t)section->address + section->size <= pe->image_size)
            return section;
    }
    return NULL;
}

/* Returns how much it read. */
static size_t read_up_to(const sb_pe *pe, uint64_t address, void *out, size_t size) {
    const sb_pe_section *section = sb_pe_section_at(pe, address);
    if (!section) return 0;
    const uint64_t within = address - section->address;
    const uint32_t filled = SB_MIN(section->size, section->file_size);
    if (within >= filled) return 0;
    size = (size_t)SB_MIN(size, filled - within);
    const uint64_t offset = pe->file == SB_NO_FILE ? address : section->file_offset + within;
    return read_raw(pe, offset, out, size) ? size : 0;
}

bool sb_pe_read(const sb_pe *pe, uint64_t address, void *out, size_t size) {
    return read_up_to(pe, address, out, size) == size;
}

bool sb_pe_read_text(const sb_pe *pe, uint64_t address, char *out, size_t capacity) {
    out[read_up_to(pe, address, out, capacity - 1)] = '\0';
    return out[0] != '\0';
}

static void put_big_endian(uint8_t *out, uint32_t value) {
    for (int i = 0; i < 4; i++) out[i] = (uint8_t)(value >> (24 - 8 * i));
}

void sb_pdb_id(const void *guid, uint32_t age, uint8_t out[SB_PDB_ID_SIZE]) {
    static const uint8_t order[] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    for (size_t i = 0; i < sizeof order; i++) out[i] = ((const uint8_t *)guid)[order[i]];
    put_big_endian(out + sizeof order, age);
}

sb_pe_identity sb_pe_identify(const sb_pe *pe) {
    enum { CODEVIEW = 2, RSDS = 0x53445352 };
    struct {
        uint32_t unused[3], type, size, address, file_offset;
    } entry;
    struct {
        uint32_t signature, guid[4], age;
    } record;
    sb_pe_identity out = {.id_size = 2 * sizeof(uint32_t)};
    const sb_pe_table debug = pe->tables[SB_PE_DEBUG];
    for (uint64_t i = 0; i < SB_MIN(debug.size / sizeof entry, MAX_DEBUG_ENTRIES); i++) {
        if (!sb_pe_read(pe, debug.address + i * sizeof entry, &entry, sizeof entry) ||
            entry.type != CODEVIEW || entry.size < sizeof record ||
            !sb_pe_read(pe, entry.address, &record, sizeof record) || record.signature != RSDS)
            continue;
        sb_pdb_id(record.guid, record.age, out.id);
        out.id_size = SB_PDB_ID_SIZE;
        out.guid_address = entry.address + (uint32_t)sizeof record.signature;
        out.pdb_path_address = (uint64_t)entry.address + sizeof record;
        return out;
    }
    put_big_endian(out.id, pe->header.timestamp);
    put_big_endian(out.id + sizeof(uint32_t), pe->image_size);
    return out;
}
