/* For the shared libraries: notes the unwind data that a JIT gives to the C++ runtime. */
#include "code/jit/jit.h"
#include "runtime/caller.h"
#include "runtime/lifecycle.h"

#include <dlfcn.h>

#define MOST_CALLERS 32

typedef void frame_function(void *first);

/* The unwinder may have come privately with the caller's library. The program may also have left it
 * out, once the linker had found these names here. */
static frame_function *find_real(const char *name, uintptr_t caller) {
    void *found = dlsym(RTLD_NEXT, name);
    Dl_info own = {0};
    Dl_info place = {0};
    dladdr((void *)(uintptr_t)find_real, &own);
    const char *const libraries[] = {dladdr((void *)caller, &place) ? place.dli_fname : NULL,
                                     "libgcc_s.so.1"};
    for (size_t i = 0; !found && i < SB_COUNT_OF(libraries); i++) {
        void *library =
            libraries[i] ? dlopen(libraries[i], RTLD_LAZY | (i ? 0 : RTLD_NOLOAD)) : NULL;
        found = library ? dlsym(library, name) : NULL;
        if (found && (!dladdr(found, &place) || place.dli_fbase == own.dli_fbase)) found = NULL;
        if (library && i == 0) dlclose(library);
    }
    /* It must outlast the library that brought it. */
    if (found && dladdr(found, &place)) dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    dlerror();
    return (frame_function *)(uintptr_t)found;
}

/* Each place that calls is asked about once, since that needs the loader's lock. */
static frame_function *real_for(bool is_gone, uintptr_t from) {
    static struct {
        atomic_uintptr_t from;
        _Atomic(frame_function *) function;
    } known[2][MOST_CALLERS];
    static atomic_uint counts[2];
    for (size_t i = 0; i < MOST_CALLERS; i++)
        if (known[is_gone][i].from == from) return atomic_load(&known[is_gone][i].function);
    frame_function *found = find_real(is_gone ? "__deregister_frame" : "__register_frame", from);
    const unsigned at = found && counts[is_gone] < MOST_CALLERS ? counts[is_gone]++ : MOST_CALLERS;
    if (at < MOST_CALLERS) {
        atomic_store(&known[is_gone][at].function, found);
        known[is_gone][at].from = from;
    }
    return found;
}

static void pass_on(void *first, bool is_gone, uintptr_t from) {
    const sb_caller caller = sb_caller_save();
    frame_function *real = real_for(is_gone, from);
    if (is_gone ? sb_jit_has_frames() : sb_lifecycle_state() != SB_STATE_DORMANT)
        sb_jit_register_frames(first, is_gone);
    sb_caller_restore(caller);
    if (real) real(first);
}

__attribute__((visibility("default"))) void
sb_register_frame(void *first) __asm__("__register_frame");
void sb_register_frame(void *first) {
    pass_on(first, false, SB_RETURN_ADDRESS());
}

__attribute__((visibility("default"))) void
sb_deregister_frame(void *first) __asm__("__deregister_frame");
void sb_deregister_frame(void *first) {
    pass_on(first, true, SB_RETURN_ADDRESS());
}
