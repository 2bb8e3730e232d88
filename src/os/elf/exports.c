#include "os/elf/exports.h"

#include "os/elf/loader.h"
#include "os/memory.h"

#include <string.h>

typedef struct request {
    const sb_image *image;
    sb_exports copy;
} request;

/* Only the hash tables say how many there are. */
static size_t count_symbols(const struct dl_phdr_info *info) {
    enum { GNU_HASH = 0x6FFFFEF5 };
    const uint32_t *gnu = (const void *)sb_loader_dynamic_table(info, GNU_HASH);
    const uint32_t *plain = (const void *)sb_loader_dynamic_table(info, DT_HASH);
    if (!gnu) return plain ? plain[1] : 0;
    const uint32_t *buckets = gnu + 4 + gnu[2] * (sizeof(uintptr_t) / sizeof *gnu);
    uint32_t last = 0;
    for (uint32_t i = 0; i < gnu[0]; i++) last = SB_MAX(last, buckets[i]);
    if (last < gnu[1]) return 0;
    while (!(buckets[gnu[0] + last - gnu[1]] & 1)) last++;
    return last + 1;
}

static int copy_if_wanted(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    request *self = context;
    const sb_witness *witness = self->image->witnesses;
    if (info->dlpi_addr != self->image->bias) return 0;
    const void *symbols = (const void *)sb_loader_dynamic_table(info, DT_SYMTAB);
    const sb_slice names = sb_loader_dynamic_strings(info);
    if (!symbols || (witness->address && !sb_memory_holds(witness->address, witness->value)))
        return 1;
    sb_exports copy = {NULL, count_symbols(info) * sizeof(ElfW(Sym)), names.length};
    copy.bytes = copy.symbols_size ? sb_pages_alloc(copy.symbols_size + copy.names_size) : NULL;
    if (!copy.bytes) return 1;
    memcpy(copy.bytes, symbols, copy.symbols_size);
    memcpy(copy.bytes + copy.symbols_size, names.start, names.length);
    self->copy = copy;
    return 1;
}

sb_exports sb_exports_copy(const sb_image *image) {
    request self = {.image = image};
    sb_loader_iterate_all(copy_if_wanted, &self);
    return self.copy;
}

void sb_exports_visit(const struct dl_phdr_info *info,
                      void (*visit)(void *context, const char *name), void *context) {
    const ElfW(Sym) *symbols = (const void *)sb_loader_dynamic_table(info, DT_SYMTAB);
    const sb_slice names = sb_loader_dynamic_strings(info);
    for (size_t i = symbols ? count_symbols(info) : 0; i-- > 0;)
        if (symbols[i].st_shndx != SHN_UNDEF && symbols[i].st_name < names.length)
            visit(context, names.start + symbols[i].st_name);
}
