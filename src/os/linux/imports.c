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

/* Until its first call, a slot leads back into its own module. */
static bool leads_to_original(const imports *module, uintptr_t slot, const sb_redirection *to) {
    const uintptr_t target = atomic_load((atomic_uintptr_t *)slot);
    return !to->original || target == to->original ||
           (to->even_unbound && sb_loader_segment_holding(module->info, target));
}

static void redirect_slot(const imports *module, size_t symbol_number, uintptr_t slot) {
    const ElfW(Sym) *symbol = &module->symbols[symbol_number];
    if (symbol->st_name >= module->names.length) return;
    const char *name = module->names.start + symbol->st_name;
    for (const sb_redirection *to = module->redirections; to->name; to++)
        if (to->wrapper && name[0] == to->name[0] &&
            (symbol->st_shndx == SHN_UNDEF || to->even_where_defined) &&
            strcmp(name, to->name) == 0 && leads_to_original(module, slot, to))
            write_slot(module->info, slot, to->wrapper);
}

/* An entry with an addend begins like one without. */
static void redirect_table(const imports *module, int64_t table_tag, int64_t size_tag,
                           bool with_addends) {
    if (SB_RELOCATION_JUMP_SLOT == 0) return;
    const unsigned type_bits = sizeof(uintptr_t) == 8 ? 32 : 8;
    const uintptr_t table = sb_loader_dynamic_table(module->info, table_tag);
    const size_t size = sb_loader_dynamic_value(module->info, size_tag);
    const size_t step = with_addends ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel));
    for (size_t at = 0; table && at + step <= size; at += step) {
        const ElfW(Rel) *entry = (const void *)(table + at);
        const uint64_t type = entry->r_info & ((UINT64_C(1) << type_bits) - 1);
        if (type == SB_RELOCATION_JUMP_SLOT || type == SB_RELOCATION_GLOBAL)
            redirect_slot(module, (size_t)((uint64_t)entry->r_info >> type_bits),
                          module->info->dlpi_addr + entry->r_offset);
    }
}

/* On mips the last symbols each have a slot in the global offset table, and no relocation. */
static void redirect_implied_slots(const imports *module) {
#if defined(__mips__)
    const struct dl_phdr_info *info = module->info;
    const uintptr_t table = sb_loader_dynamic_table(info, DT_PLTGOT);
    const size_t local_slots = sb_loader_dynamic_value(info, DT_MIPS_LOCAL_GOTNO);
    const size_t first = sb_loader_dynamic_value(info, DT_MIPS_GOTSYM);
    const size_t count = sb_loader_dynamic_value(info, DT_MIPS_SYMTABNO);
    for (size_t number = first; table && number < count; number++)
        redirect_slot(module, number, table + (local_slots + number - first) * sizeof table);
#else
    (void)module;
#endif
}

void sb_imports_redirect(const struct dl_phdr_info *info, const sb_redirection *redirections) {
    const imports module = {info, redirections,
                            (const void *)sb_loader_dynamic_table(info, DT_SYMTAB),
                            sb_loader_dynamic_strings(info)};
    if (!module.symbols) return;
    redirect_table(&module, DT_JMPREL, DT_PLTRELSZ,
                   sb_loader_dynamic_value(info, DT_PLTREL) == DT_RELA);
    redirect_table(&module, DT_RELA, DT_RELASZ, true);
    redirect_table(&module, DT_REL, DT_RELSZ, false);
    redirect_implied_slots(&module);
}
