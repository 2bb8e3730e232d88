#include "object/elf/elf_file.h"

#include "base/alloc.h"
#include "base/counters.h"
#include "os/elf/notes.h"

#include <string.h>

#define NATIVE_CLASS (sizeof(void *) == 8 ? ELFCLASS64 : ELFCLASS32)

static bool within(const sb_elf *elf, uint64_t offset, uint64_t size) {
    return offset <= elf->size && size <= elf->size - offset;
}

static bool read_bytes(const sb_elf *elf, uint64_t offset, void *out, size_t size) {
    if (!within(elf, offset, size)) return false;
    if (!elf->memory) return sb_file_read_at(elf->file, offset, out, size);
    memcpy(out, elf->memory + offset, size);
    return true;
}

static bool read_headers(sb_elf *elf) {
    const ElfW(Ehdr) *header = &elf->header;
    if (!read_bytes(elf, 0, &elf->header, sizeof elf->header) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_ident[EI_CLASS] != NATIVE_CLASS ||
        header->e_shentsize != sizeof(sb_elf_section) || header->e_shnum == 0)
        return false;
    const size_t size = header->e_shnum * sizeof(sb_elf_section);
    elf->sections = sb_alloc(1, size);
    if (!elf->sections) sb_count_shortage("frames in a library have no names");
    if (!elf->sections || !read_bytes(elf, header->e_shoff, elf->sections, size)) {
        sb_elf_close(elf);
        return false;
    }
    elf->section_count = header->e_shnum;
    return true;
}

bool sb_elf_open(sb_elf *elf, sb_file file) {
    *elf = (sb_elf){.file = file, .size = sb_file_size(file)};
    return read_headers(elf);
}

bool sb_elf_open_memory(sb_elf *elf, const void *memory, size_t size) {
    *elf = (sb_elf){.file = SB_NO_FILE, .memory = memory, .size = size};
    return read_headers(elf);
}

void sb_elf_close(sb_elf *elf) {
    sb_free(elf->sections);
    elf->sections = NULL;
    elf->section_count = 0;
}

const sb_elf_section *sb_elf_section_at(const sb_elf *elf, size_t index) {
    if (index >= elf->section_count) return NULL;
    const sb_elf_section *section = &elf->sections[index];
    const bool present = section->sh_type != SHT_NOBITS && section->sh_type != SHT_NULL &&
                         within(elf, section->sh_offset, section->sh_size);
    return present ? section : NULL;
}

const sb_elf_section *sb_elf_section_of_type(const sb_elf *elf, uint32_t type) {
    for (size_t i = 0; i < elf->section_count; i++)
        if (elf->sections[i].sh_type == type) return sb_elf_section_at(elf, i);
    return NULL;
}

void sb_elf_section_name(const sb_elf *elf, const sb_elf_section *section, char *out,
                         size_t capacity) {
    sb_elf_string(elf, sb_elf_section_at(elf, elf->header.e_shstrndx), section->sh_name, out,
                  capacity);
}

const sb_elf_section *sb_elf_section_named(const sb_elf *elf, const char *name) {
    for (size_t i = 0; i < elf->section_count; i++) {
        char found[32];
        sb_elf_section_name(elf, &elf->sections[i], found, sizeof found);
        if (strcmp(found, name) == 0) return sb_elf_section_at(elf, i);
    }
    return NULL;
}

size_t sb_elf_read(const sb_elf *elf, const sb_elf_section *section, uint64_t offset, void *out,
                   size_t size) {
    if (!section || offset >= section->sh_size) return 0;
    size = (size_t)SB_MIN(size, section->sh_size - offset);
    return read_bytes(elf, section->sh_offset + offset, out, size) ? size : 0;
}

void sb_elf_string(const sb_elf *elf, const sb_elf_section *section, uint64_t offset, char *out,
                   size_t capacity) {
    out[sb_elf_read(elf, section, offset, out, capacity - 1)] = '\0';
}

void sb_elf_for_each(const sb_elf *elf, const sb_elf_section *section, size_t entry_size,
                     void (*visit)(void *context, const void *entry), void *context) {
    uint64_t chunk[3 * SB_KIB];
    const size_t chunk_size = sizeof chunk - sizeof chunk % entry_size;
    size_t size = 0;
    for (uint64_t at = 0; (size = sb_elf_read(elf, section, at, chunk, chunk_size)); at += size)
        for (size_t i = 0; i + entry_size <= size; i += entry_size)
            visit(context, (const char *)chunk + i);
}

bool sb_elf_has_build_id(const sb_elf *elf, const sb_image *image) {
    for (size_t i = 0; i < elf->section_count; i++) {
        if (elf->sections[i].sh_type != SHT_NOTE) continue;
        uint8_t notes[512];
        size_t size = sb_elf_read(elf, sb_elf_section_at(elf, i), 0, notes, sizeof notes);
        const uint8_t *id = sb_elf_find_build_id(notes, size, elf->sections[i].sh_addralign, &size);
        if (id) return size == image->build_id_size && memcmp(id, image->build_id, size) == 0;
    }
    return false;
}
