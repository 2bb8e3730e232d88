#include "os/allocation_guard.h"

#include "os/linux/imports.h"
#include "os/memory.h"
#include "os/thread.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#define LARGE_BLOCK (128 * SB_KIB)

typedef struct guard {
    sb_region *memory;
    jmp_buf escape;
} guard;

/* The host may use the same library, and its calls are none of our business. */
static SB_THREAD_LOCAL guard *active;

void sb_allocation_guard_escape(void) {
    longjmp(active->escape, 1);
}

static void *guarded_malloc(size_t size) {
    if (!active) return malloc(size);
    void *block = sb_region_alloc(active->memory, size);
    if (!block) sb_allocation_guard_escape();
    return block;
}

static void *guarded_calloc(size_t count, size_t size) {
    if (!active) return calloc(count, size);
    const size_t total = size && count > SIZE_MAX / size ? SIZE_MAX : count * size;
    return memset(guarded_malloc(total), 0, total);
}

/* The library also frees what the C library has allocated for it. */
static void guarded_free(void *block) {
    if (!active || !sb_region_holds(active->memory, block)) {
        free(block);
        return;
    }
    const size_t size = sb_region_block_size(block);
    const size_t page = getauxval(AT_PAGESZ);
    const size_t head = sb_align_up((uintptr_t)block, page) - (uintptr_t)block;
    if (size > LARGE_BLOCK) sb_pages_drop((char *)block + head, (size - head) & ~(page - 1));
    sb_region_free(active->memory, block);
}

static void *guarded_realloc(void *block, size_t size) {
    if (!active || (block && !sb_region_holds(active->memory, block))) return realloc(block, size);
    if (!block) return guarded_malloc(size);
    if (size <= sb_region_block_size(block)) return block;
    void *larger = memcpy(guarded_malloc(size), block, sb_region_block_size(block));
    guarded_free(block);
    return larger;
}

static int redirect_if_chosen(struct dl_phdr_info *info, size_t size, void *function) {
    (void)size;
    const sb_redirection redirections[] = {
        {"free", (uintptr_t)guarded_free, .even_where_defined = false},
        {"realloc", (uintptr_t)guarded_realloc, .even_where_defined = false},
        {"malloc", (uintptr_t)guarded_malloc, .even_where_defined = false},
        {"calloc", (uintptr_t)guarded_calloc, .even_where_defined = false},
        {0}};
    if (sb_loader_segment_holding(info, (uintptr_t)function))
        sb_imports_redirect(info, redirections);
    return 0;
}

void sb_allocation_guard_install(uintptr_t function) {
    sb_loader_iterate(redirect_if_chosen, (void *)function);
}

SB_NOINLINE bool sb_allocation_guard_run(sb_region *memory, void (*work)(void *context),
                                         void *context) {
    guard here = {.memory = memory};
    active = &here;
    if (setjmp(here.escape) != 0) {
        active = NULL;
        return false;
    }
    work(context);
    active = NULL;
    return true;
}
