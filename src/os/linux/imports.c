#include "os/linux/imports.h"

#include "os/linux/context.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

typedef struct imports {
    const struct dl_phdr_info *info;
    const sb_redirection *redirections;
    const ElfW(Sym) * symbols;
    sb_slice names;
} imports;

static bool is_read_only(const struct dl_phdr_info *info, uintptr_t page, uintptr_t page_size) {
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &info->dlpi_phdr[i];
        const uintptr_t start = info->dlpi_addr + header->p_vaddr;
        if (header->p_type == PT_GNU_RELRO)
            return page + page_size > start && page + page_size <= start + header->p_memsz;
    }
    return false;
}

static void write_slot(const struct dl_phdr_info *info, uintptr_t slot, uintptr_t value) {
    const uintptr_t page_size = getauxval(AT_PAGESZ);
    void *page = (void *)(slot & ~(page_size - 1));
    const bool protect = is_read_only(info, (uintptr_t)page, page_size);
    if (protect && mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0) return;
    atomic_store((atomic_uintptr_t *)slot, value);
    if (protect) mprotect(page, page_size, PROT_READ);
}

static void redirect_table(const imports *module, uintptr_t table, size_t size) {
    const ElfW(Rela) *entries = (const void *)table;
    for (size_t i = 0; table && i < size / sizeof *entries; i++) {
        const uint64_t type = ELF64_R_TYPE(entries[i].r_info);
        if (type != SB_RELOCATION_JUMP_SLOT && type != SB_RELOCATION_GLOBAL) continue;
        const ElfW(Sym) *symbol = &module->symbols[ELF64_R_SYM(entries[i].r_info)];
        if (symbol->st_name >= module->names.length) continue;
        for (const sb_redirection *to = module->redirections; to->name; to++)
            if (to->wrapper && (symbol->st_shndx == SHN_UNDEF || to->even_where_defined) &&
                strcmp(module->names.start + symbol->st_name, to->name) == 0)
                write_slot(module->info, module->info->dlpi_addr + entries[i].r_offset,
                           to->wrapper);
    }
}

void sb_imports_redirect(const struct dl_phdr_info *info, const sb_redirection *redirections) {
    const imports module = {info, redirections,
                            (const void *)sb_loader_dynamic_table(info, DT_SYMTAB),
                            sb_loader_dynamic_strings(info)};
    if (!module.symbols) return;
    redirect_table(&module, sb_loader_dynamic_table(info, DT_JMPREL),
                   sb_loader_dynamic_value(info, DT_PLTRELSZ));
    redirect_table(&module, sb_loader_dynamic_table(info, DT_RELA),
                   sb_loader_dynamic_value(info, DT_RELASZ));
}
