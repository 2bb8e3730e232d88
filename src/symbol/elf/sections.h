/* sections.h: the contents of sections, however they are compressed. */
#pragma once

#include "object/elf/elf_file.h"

#define SB_COMPRESSED_WITH_ZSTD 2

/* Once expanded; 0 for NULL. */
uint64_t sb_section_size(const sb_elf *elf, const sb_elf_section *section);
/* All of it; `size` is what sb_section_size gave. */
bool sb_section_read(const sb_elf *elf, const sb_elf_section *section, void *out, size_t size);
/* For a section that is one xz stream. NULL, or the reason. */
const char *sb_section_read_xz(const sb_elf *elf, const sb_elf_section *section, size_t limit,
                               sb_buffer *out);

bool sb_zstd_expand(void *out, size_t size, const void *packed, size_t packed_size);
