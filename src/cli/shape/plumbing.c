#include "cli/shape/plumbing.h"

#include "base/text.h"

#include <string.h>

/* In each list, spaces separate the entries. */

/* How the names of system libraries and allocators begin. */
static const char modules[] =
    "libc.so libc- ld-musl ld-linux libpthread librt libstdc++ libc++ libgcc_s libstd- "
    "libjemalloc libtcmalloc libmimalloc libstackbeat [vdso] libsystem_ libthr. ntdll.dll "
    "kernel32.dll kernelbase.dll ucrtbase.dll msvcrt.dll msvcp";

/* Standard libraries that are compiled into their users. */
static const char directories[] =
    "/usr/include/ /include/c++/ /rustc/ /rustlib/src/ /rust/deps/ /hashbrown- /parking_lot";

/* For static programs, and for code without debug information. */
static const char prefixes[] =
    "stackbeat:: std:: __gnu_cxx:: __gthread_ __cxa_ alloc:: core:: hashbrown:: parking_lot:: "
    "parking_lot_core:: "
    "lock_api:: mio:: tokio::runtime::park:: __rust_alloc __rust_realloc __rdl_ __rg_ __rustc:: "
    "absl:: "
    "tcmalloc:: tc_ je_ _rjem_ mi_ _mi_ pthread_mutex_ pthread_rwlock_ pthread_cond_ __pthread_ "
    "__lll_ lll_ __futex_ futex_ __libc_ __GI_ uv_mutex_ uv_rwlock_ uv_cond_ uv_sem_ "
    "sync. runtime.gopark runtime.malloc runtime.newobject runtime.makeslice runtime.growslice";

/* With the wrappers that well-known programs have around malloc. */
static const char names[] =
    "malloc calloc realloc reallocarray memalign posix_memalign aligned_alloc valloc strdup "
    "strndup "
    "mmap syscall read write poll ppoll select epoll_wait epoll_pwait nanosleep clock_nanosleep "
    "usleep sleep sem_wait pthread_join xmalloc xcalloc xrealloc xstrdup zmalloc zcalloc zrealloc "
    "zstrdup zmalloc_usable zcalloc_usable zrealloc_usable ztrymalloc_usable ztrycalloc_usable "
    "ztryrealloc_usable g_malloc g_malloc0 g_realloc ngx_alloc ngx_calloc CRYPTO_malloc "
    "CRYPTO_zalloc "
    "_PyMem_RawMalloc _PyMem_RawCalloc _PyMem_RawRealloc PyMem_RawMalloc _PyObject_Malloc "
    "PyObject_Malloc PyMem_Malloc";

static bool has_prefix_among(const char *text, const char *list) {
    for (sb_slice rest = sb_slice_of(list); rest.length > 0;) {
        const sb_slice prefix = sb_slice_split(&rest, ' ');
        if (text[0] == prefix.start[0] && strncmp(text, prefix.start, prefix.length) == 0)
            return true;
    }
    return false;
}

static bool is_in_standard_library(const char *file) {
    for (const char *at = strchr(file, '/'); at; at = strchr(at + 1, '/'))
        if (has_prefix_among(at, directories)) return true;
    return false;
}

/* Rust names a trait's method <Type as Trait>::method. It is the type that says whose code it is,
 * unless that is only a parameter or a built-in one. */
static const char *owner_of(const char *name) {
    if (name[0] != '<') return name;
    name += strspn(name, "<&*[(");
    const char *trait = strstr(name, " as ");
    const char *scope = strstr(name, "::");
    return trait && (!scope || scope > trait) ? trait + strlen(" as ") : name;
}

bool sb_is_plumbing(const char *name, const char *module, const char *file) {
    char lower[32] = "";
    for (size_t i = 0; module[i] && i + 1 < sizeof lower; i++) lower[i] = sb_lower(module[i]);
    return has_prefix_among(lower, modules) || has_prefix_among(owner_of(name), prefixes) ||
           strncmp(name, "operator new", strlen("operator new")) == 0 ||
           sb_slice_is_among(sb_slice_of(name), names) || is_in_standard_library(file);
}

bool sb_is_allocator(const char *name, const char *module) {
    return has_prefix_among(module, "libjemalloc libtcmalloc libmimalloc") ||
           has_prefix_among(name,
                            "je_ _rjem_ mi_ _mi_ tc_ tcmalloc:: snmalloc:: mallocx rallocx") ||
           sb_slice_is_among(sb_slice_of(name),
                             "malloc calloc realloc posix_memalign aligned_alloc os_pages_map");
}

sb_transparency sb_transparency_of(const char *type) {
    if (has_prefix_among(type,
                         "alloc_ inuse_ contentions delay holder_ mapped_ resident_ peak_ leaked_"))
        return SB_TRANSPARENT;
    return has_prefix_among(type, "wall stall goroutine") ? SB_WHILE_WAITING : SB_OPAQUE;
}

size_t sb_plumbing_depth(const sb_stacks *stacks, const sb_stacks_sample *sample,
                         sb_transparency transparency) {
    if (transparency == SB_OPAQUE ||
        (transparency == SB_WHILE_WAITING &&
         has_prefix_among(sb_stacks_label_value(stacks, sample->labels, "state"),
                          "running runnable")))
        return 0;
    size_t depth = 0;
    const uint32_t *frames = sb_stacks_frames(stacks, sample->stack, &depth);
    for (size_t i = 0; i < depth; i++)
        if (!(sb_stacks_frame_at(stacks, frames[i])->flags & SB_PLUMBING)) return i;
    return 0;
}
