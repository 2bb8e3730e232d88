#include "os/linux/loader.h"

#include <dlfcn.h>

typedef struct stub_search {
    const char *name; /* within the strings of an image */
    bool is_undefined;
} stub_search;

static int find_symbol(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    stub_search *search = context;
    const sb_slice names = sb_loader_dynamic_strings(info);
    const uintptr_t offset = (uintptr_t)search->name - (uintptr_t)names.start;
    if (offset >= names.length) return 0;
    /* The loader has named it from this table, so the search ends. */
    const ElfW(Sym) *symbol = (const void *)sb_loader_dynamic_table(info, DT_SYMTAB);
    while (symbol->st_name != offset) symbol++;
    search->is_undefined = symbol->st_shndx == SHN_UNDEF;
    return 1;
}

typedef struct program_search {
    uintptr_t address;
    size_t visited;
    bool is_elsewhere;
} program_search;

static int find_holder(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    program_search *search = context;
    const bool is_program = sb_loader_is_program(info, search->visited++);
    search->is_elsewhere = !is_program && sb_loader_segment_holding(info, search->address);
    return search->is_elsewhere;
}

bool sb_loader_is_stub(void *function) {
    /* This spares most starts a dladdr, which goes through all of a library's symbols. */
    program_search where = {.address = (uintptr_t)function};
    sb_loader_iterate(find_holder, &where);
    Dl_info place;
    if (where.is_elsewhere || !dladdr(function, &place)) return false;
    if (!place.dli_sname) return true; /* Android's names only what is defined */
    stub_search search = {place.dli_sname, false};
    sb_loader_iterate(find_symbol, &search);
    return search.is_undefined;
}
