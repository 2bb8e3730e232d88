#include "os/linux/loader.h"

#include "os/memory.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>

uintptr_t sb_loader_kernel_image(void) {
    return getauxval(AT_SYSINFO_EHDR);
}

bool sb_loader_is_busy(void) {
#ifdef __GLIBC__
    return _r_debug.r_state != RT_CONSISTENT;
#else
    return false; /* the other C libraries hold their loader's lock across a fork */
#endif
}

#ifdef __GLIBC__
/* From glibc 2.35 the record for debuggers has version 2, and leads to one for each namespace. */
typedef struct chained_record {
    struct r_debug own;
    const struct chained_record *next;
} chained_record;

/* Not _r_debug, of which the program may have a shorter copy. */
static const chained_record *first_record(void) {
    const struct link_map *program = _r_debug.r_map;
    for (const ElfW(Dyn) *entry = program ? program->l_ld : NULL; entry && entry->d_tag; entry++)
        if (entry->d_tag == DT_DEBUG) return (const void *)entry->d_un.d_ptr;
    return NULL;
}

/* The loader keeps the place of the program headers to itself, but libraries begin with them. */
static bool find_headers(const struct link_map *library, struct dl_phdr_info *out) {
    const ElfW(Ehdr) *file = (const void *)library->l_addr;
    uint32_t magic = 0;
    memcpy(&magic, ELFMAG, sizeof magic);
    if (!file || !sb_memory_holds(library->l_addr, magic) ||
        file->e_phoff + file->e_phnum * sizeof(ElfW(Phdr)) > SB_PROBE_SPAN)
        return false;
    *out = (struct dl_phdr_info){library->l_addr, library->l_name,
                                 (const void *)(library->l_addr + file->e_phoff),
                                 .dlpi_phnum = file->e_phnum};
    for (const ElfW(Phdr) *at = out->dlpi_phdr; at < out->dlpi_phdr + out->dlpi_phnum; at++)
        if (at->p_type == PT_DYNAMIC)
            return library->l_addr + at->p_vaddr == (uintptr_t)library->l_ld;
    return false;
}

bool sb_loader_visit_other_namespaces(sb_loader_callback *callback, void *context) {
    const chained_record *first = first_record();
    if (!first || first->own.r_version < 2) return false;
    for (const chained_record *record = first->next; record; record = record->next) {
        for (const struct link_map *at = record->own.r_map; at; at = at->l_next) {
            struct dl_phdr_info info;
            if (find_headers(at, &info) && callback(&info, sizeof info, context)) return true;
        }
    }
    return false;
}
#else
bool sb_loader_visit_other_namespaces(sb_loader_callback *callback, void *context) {
    (void)callback, (void)context;
    return false;
}
#endif

bool sb_loader_is_absent(void) {
    const ElfW(Phdr) *headers = (const void *)getauxval(AT_PHDR);
    for (size_t i = 0; headers && i < getauxval(AT_PHNUM); i++)
        if (headers[i].p_type == PT_INTERP) return false;
    return true;
}
