/* elf_file.h: bounded access to the sections of an untrusted ELF file of this machine's class.
 * Files are read, not mapped, so one that is truncated meanwhile cannot raise SIGBUS. */
#pragma once

#include "os/elf/types.h"
#include "os/file.h"
#include "os/images.h"

typedef ElfW(Shdr) sb_elf_section;

typedef struct sb_elf {
    sb_file file;          /* not owned */
    const uint8_t *memory; /* used in place of the file if set */
    uint64_t size;
    ElfW(Ehdr) header;
    sb_elf_section *sections;
    size_t section_count;
} sb_elf;

/* Closing is harmless after a failed open, and on a zeroed struct. */
bool sb_elf_open(sb_elf *elf, sb_file file);
bool sb_elf_open_memory(sb_elf *elf, const void *memory, size_t size);
void sb_elf_close(sb_elf *elf);

/* Each gives NULL if there is no such section, or its bytes are not in the file. */
const sb_elf_section *sb_elf_section_at(const sb_elf *elf, size_t index);
const sb_elf_section *sb_elf_section_of_type(const sb_elf *elf, uint32_t type);
const sb_elf_section *sb_elf_section_named(const sb_elf *elf, const char *name);

/* Reads up to `size` bytes from within the section and returns how many. */
size_t sb_elf_read(const sb_elf *elf, const sb_elf_section *section, uint64_t offset, void *out,
                   size_t size);
/* Writes "" if there is no such string. */
void sb_elf_string(const sb_elf *elf, const sb_elf_section *section, uint64_t offset, char *out,
                   size_t capacity);
void sb_elf_section_name(const sb_elf *elf, const sb_elf_section *section, char *out,
                         size_t capacity);
void sb_elf_for_each(const sb_elf *elf, const sb_elf_section *section, size_t entry_size,
                     void (*visit)(void *context, const void *entry), void *context);

bool sb_elf_has_build_id(const sb_elf *elf, const sb_image *image);
