#include "symbol/dwarf/zstd_sections.h"

#include "os/allocation_guard.h"
#include "os/elf/types.h"
#include "symbol/elf/sections.h"

#include <string.h>

static void expand(const sb_libdw *dw, Elf_Scn *section, GElf_Shdr *header, sb_region *memory) {
    ElfW(Chdr) compression;
    Elf_Data *data = dw->elf_getdata(section, NULL);
    if (!data || data->d_size < sizeof compression) return;
    memcpy(&compression, data->d_buf, sizeof compression);
    if (compression.ch_type != SB_COMPRESSED_WITH_ZSTD || dw->elf_compress(section, 0, 0) >= 0)
        return;

    const size_t size = compression.ch_size;
    void *expanded = sb_region_alloc(memory, size);
    if (!expanded) sb_allocation_guard_escape();
    if (!sb_zstd_expand(expanded, size, (const char *)data->d_buf + sizeof compression,
                        data->d_size - sizeof compression))
        return;
    data->d_buf = expanded;
    data->d_size = size;
    header->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    dw->gelf_update_shdr(section, header);
}

void sb_expand_zstd_sections(const sb_libdw *dw, Elf *elf, sb_region *memory) {
    Elf_Scn *section = NULL;
    for (size_t i = 1; (section = dw->elf_getscn(elf, i)); i++) {
        GElf_Shdr header;
        if (dw->gelf_getshdr(section, &header) && (header.sh_flags & SHF_COMPRESSED))
            expand(dw, section, &header, memory);
    }
}
