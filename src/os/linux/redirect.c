#include "os/linux/redirect.h"

#include "modules/modules.h"
#include "os/linux/context.h"
#include "os/linux/loader.h"
#include "os/linux/wrappers.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

typedef struct redirection {
    const char *name;
    uintptr_t wrapper;
    uintptr_t original;
    bool wanted;
} redirection;

typedef struct imports {
    const struct dl_phdr_info *info;
    const redirection *redirections; /* ends with a NULL name */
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
        if (symbol->st_shndx != SHN_UNDEF || symbol->st_name >= module->names.length) continue;
        for (const redirection *to = module->redirections; to->name; to++)
            if (to->wanted && strcmp(module->names.start + symbol->st_name, to->name) == 0)
                write_slot(module->info, module->info->dlpi_addr + entries[i].r_offset,
                           to->wrapper);
    }
}

static bool is_permanent(const struct dl_phdr_info *info) {
    for (size_t i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_LOAD && (info->dlpi_phdr[i].p_flags & PF_X))
            return sb_modules_find_permanent(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr) != NULL;
    return false;
}

/* Any other module may still be in the middle of its own relocation. */
static int redirect_module(struct dl_phdr_info *info, size_t size, void *redirections) {
    (void)size;
    const imports module = {info, redirections,
                            (const void *)sb_loader_dynamic_table(info, DT_SYMTAB),
                            sb_loader_dynamic_strings(info)};
    if (!module.symbols || !is_permanent(info)) return 0;
    redirect_table(&module, sb_loader_dynamic_table(info, DT_JMPREL),
                   sb_loader_dynamic_value(info, DT_PLTRELSZ));
    redirect_table(&module, sb_loader_dynamic_table(info, DT_RELA),
                   sb_loader_dynamic_value(info, DT_RELASZ));
    return 0;
}

bool sb_redirect_host_calls(void) {
    static bool done;
    static bool found_by_lookup;
    if (done) return found_by_lookup;
    done = true;
#define REDIRECTION(result, name, parameters)                                                      \
    {#name, (uintptr_t)sb_wrap_##name, (uintptr_t)sb_libc()->name, false},
    redirection redirections[] = {SB_WRAPPED_FUNCTIONS(REDIRECTION){NULL, 0, 0, false}};
    for (redirection *to = redirections; to->name; to++) {
        const uintptr_t found = (uintptr_t)dlsym(RTLD_DEFAULT, to->name);
        const sb_module *home = sb_modules_find_permanent(found);
        found_by_lookup = found_by_lookup || found == to->wrapper;
        /* Never bypass someone else's wrapper. */
        to->wanted = found == to->original && home && !home->image.is_program;
    }
    if (!found_by_lookup) sb_loader_iterate(redirect_module, redirections);
    return found_by_lookup;
}
