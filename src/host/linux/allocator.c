#include "host/system.h"
#include "os/linux/loader.h"

#include <dlfcn.h>
#include <string.h>

typedef struct inspection {
    uintptr_t allocator;
    bool is_shareable;
} inspection;

/* The program is the first image. Its imports show whether it knows of threads, or passes its
 * allocations on to the C library. */
static int inspect_program(struct dl_phdr_info *info, size_t size, void *context) {
    static const char *const signs[] = {"thread", "thrd_", "__libc_malloc", "dlsym"};
    (void)size;
    inspection *result = context;
    const sb_slice names = sb_loader_dynamic_strings(info);
    result->is_shareable = !sb_loader_segment_holding(info, result->allocator);
    for (size_t i = 0; i < SB_COUNT_OF(signs); i++)
        if (memmem(names.start, names.length, signs[i], strlen(signs[i])))
            result->is_shareable = true;
    return 1;
}

/* A program that merely takes malloc's address has a stub under that name. */
static bool is_stub(void *function) {
#ifdef __GLIBC__
    Dl_info place;
    const ElfW(Sym) *symbol = NULL;
    return !dladdr1(function, &place, (void **)&symbol, RTLD_DL_SYMENT) || !symbol ||
           symbol->st_shndx == SHN_UNDEF;
#else
    Dl_info place; /* the others name only what is defined */
    return !dladdr(function, &place) || !place.dli_sname || strcmp(place.dli_sname, "malloc") != 0;
#endif
}

bool sb_host_allocator_is_shareable(void) {
    void *allocator = sb_loader_is_absent() ? NULL : dlsym(RTLD_DEFAULT, "malloc");
    if (!allocator || is_stub(allocator)) return true;
    inspection result = {(uintptr_t)allocator, true};
    sb_loader_iterate(inspect_program, &result);
    return result.is_shareable;
}
