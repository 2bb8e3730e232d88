/* Rewrites import slots, in the modules that are here at the start and in each that is loaded
 * later. */
#include "base/tasks.h"
#include "host/hooks/forward.h"
#include "host/hooks/patches.h"
#include "os/elf/exports.h"

#include <errno.h>
#include <string.h>

static sb_patch patches[SB_MOST_PATCHES];
static size_t patch_count;
static atomic_bool is_ready;

/* A module that is opened with RTLD_DEEPBIND binds to its own libraries first, and so passes our
 * exports by. */
static atomic_bool may_bind_deep = !SB_CAN_FORWARD;

#if SB_CAN_FORWARD && defined(RTLD_DEEPBIND)
SB_CHOOSER uintptr_t sb_choose_dlopen(const char *path, int flags);
uintptr_t sb_choose_dlopen(const char *path, int flags) {
    if (path && (flags & RTLD_DEEPBIND) && !sb_thread_is_ours()) may_bind_deep = true;
    sb_next_is_ready();
    return (uintptr_t)sb_next.dlopen;
}

SB_FORWARD(dlopen, sb_choose_dlopen)
#endif

typedef struct plan {
    sb_redirection redirections[SB_MOST_PATCHES + 1];
    size_t count;
    uintptr_t module; /* an address in the one to patch; 0 for all */
    const struct dl_phdr_info *examined;
} plan;

/* With two definitions of a name, nobody can tell where an unbound slot will lead. */
static void notice_rival(void *context, const char *name) {
    plan *self = context;
    for (sb_redirection *at = self->redirections; at < self->redirections + self->count; at++)
        if (name[0] == at->name[0] && strcmp(name, at->name) == 0 &&
            !sb_loader_segment_holding(self->examined, at->original))
            at->even_unbound = false;
}

static int examine(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    plan *self = context;
    self->examined = info;
    if (!sb_loader_segment_holding(info, (uintptr_t)patches))
        sb_exports_visit(info, notice_rival, self);
    return 0;
}

static int apply(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    const plan *self = context;
    if (!self->module || sb_loader_segment_holding(info, self->module))
        sb_imports_redirect(info, self->redirections);
    return 0;
}

/* The loader runs one of these at a time, on a stack that may be small. It has just used its list
 * itself, so this need not wait for a fork, and must not: a handler of that fork may be waiting for
 * this thread. */
static void patch(uintptr_t module) {
    static plan self;
    self.module = module;
    self.count = 0;
    const bool is_deep = module && may_bind_deep;
    for (const sb_patch *at = patches; at < patches + patch_count; at++) {
        if ((at->is_exported && !is_deep) || (at->is_only_for_speed && module)) continue;
        self.redirections[self.count] = at->redirection;
        self.redirections[self.count++].even_unbound = true;
    }
    if (self.count == 0) return;
    self.redirections[self.count].name = NULL;
    if (is_deep) dl_iterate_phdr(examine, &self);
    dl_iterate_phdr(apply, &self);
}

/* The start-up code of every shared library calls this if it exists: once the library is relocated,
 * and before its constructors. Nothing else tells of that moment. */
SB_HOOK void sb_on_load(void) __asm__("__gmon_start__");
void sb_on_load(void) {
    if (!is_ready || sb_thread_is_ours()) return;
    const int saved_errno = errno;
    patch(SB_CALLER);
    errno = saved_errno;
}

static void add_export(const char *name, uintptr_t original) {
    const uintptr_t hook = (uintptr_t)dlsym(RTLD_DEFAULT, name);
    if (strcmp(name, "dlopen") != 0 && sb_hook_is_reached(name))
        patches[patch_count++] =
            (sb_patch){{name, hook, .original = original}, .is_exported = true};
}

/* The exports cannot wait until they are needed: within a dlopen, look-ups could wait for a fork,
 * and would erase the host's dlerror. */
__attribute__((constructor(101))) static void patch_at_load(void) {
    if (!sb_next_is_ready()) return;
    const int saved_errno = errno;
    patch_count = sb_add_allocator_patches(patches, sb_add_operator_patches(patches, 0));
#define ADD_EXPORT(function) add_export(#function, (uintptr_t)sb_next.function);
    SB_HOOKED_FUNCTIONS(ADD_EXPORT)
    dlerror(); /* not the host's error to find */
    patch(0);
    is_ready = true;
    errno = saved_errno;
}
