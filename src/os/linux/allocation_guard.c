#include "os/allocation_guard.h"

#include "os/linux/imports.h"
#include "os/thread.h"

#include <setjmp.h>
#include <stdlib.h>

static SB_THREAD_LOCAL jmp_buf *escape;

void sb_allocation_guard_escape(void) {
    longjmp(*escape, 1);
}

/* The host may use the same library, and its calls are none of our business. */
static void *checked(void *block, size_t size) {
    if (!block && size > 0 && escape) sb_allocation_guard_escape();
    return block;
}

static void *guarded_malloc(size_t size) {
    return checked(malloc(size), size);
}

static void *guarded_calloc(size_t count, size_t size) {
    return checked(calloc(count, size), count * size);
}

static void *guarded_realloc(void *block, size_t size) {
    return checked(realloc(block, size), size);
}

static int redirect_if_chosen(struct dl_phdr_info *info, size_t size, void *function) {
    (void)size;
    const sb_redirection redirections[] = {{"malloc", (uintptr_t)guarded_malloc, false},
                                           {"calloc", (uintptr_t)guarded_calloc, false},
                                           {"realloc", (uintptr_t)guarded_realloc, false},
                                           {NULL, 0, false}};
    if (sb_loader_segment_holding(info, (uintptr_t)function))
        sb_imports_redirect(info, redirections);
    return 0;
}

void sb_allocation_guard_install(uintptr_t function) {
    sb_loader_iterate(redirect_if_chosen, (void *)function);
}

SB_NOINLINE bool sb_allocation_guard_run(void (*work)(void *context), void *context) {
    jmp_buf here;
    escape = &here;
    if (setjmp(here) != 0) {
        escape = NULL;
        return false;
    }
    work(context);
    escape = NULL;
    return true;
}
