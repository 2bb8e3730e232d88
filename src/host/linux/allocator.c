#include "host/system.h"
#include "os/linux/loader.h"

#include <dlfcn.h>
#include <string.h>

typedef struct inspection {
    uintptr_t allocator;
    bool is_shareable;
    size_t visited;
} inspection;

/* The program's imports show whether it knows of threads, or passes its allocations on to the C
 * library. */
static int inspect_program(struct dl_phdr_info *info, size_t size, void *context) {
    static const char *const signs[] = {"thread", "thrd_", "__libc_malloc", "dlsym"};
    (void)size;
    inspection *result = context;
    if (!sb_loader_is_program(info, result->visited++)) return 0;
    const sb_slice names = sb_loader_dynamic_strings(info);
    result->is_shareable = !sb_loader_segment_holding(info, result->allocator);
    for (size_t i = 0; i < SB_COUNT_OF(signs); i++)
        if (memmem(names.start, names.length, signs[i], strlen(signs[i])))
            result->is_shareable = true;
    return 1;
}

bool sb_host_allocator_is_shareable(void) {
    void *allocator = sb_loader_is_absent() ? NULL : dlsym(RTLD_DEFAULT, "malloc");
    if (!allocator || sb_loader_is_stub(allocator)) return true;
    inspection result = {(uintptr_t)allocator, true, 0};
    sb_loader_iterate(inspect_program, &result);
    return result.is_shareable;
}
