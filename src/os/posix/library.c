#include "os/library.h"

#include "base/fork_gate.h"
#include "os/images.h"

#include <dlfcn.h>
#include <string.h>

#ifdef RTLD_MEMBER /* lets AIX look into an archive */
#define PRIVATELY (RTLD_NOW | RTLD_LOCAL | RTLD_MEMBER)
#else
#define PRIVATELY (RTLD_NOW | RTLD_LOCAL)
#endif

static const char *const file_names[][4] = {
#ifdef __APPLE__
    [SB_LIBRARY_CURL] = {"/usr/lib/libcurl.4.dylib", NULL},
#elif defined(_AIX)
    [SB_LIBRARY_CURL] = {"libcurl.a(libcurl.so.4)", "libcurl.so.4", NULL},
#else
    [SB_LIBRARY_CURL] = {"libcurl.so.4", "libcurl-gnutls.so.4", "libcurl.so", NULL},
#endif
#ifdef SB_LIBDWARF_PATH /* the loader does not look in Homebrew's directory */
    [SB_LIBRARY_DWARF] = {SB_LIBDWARF_PATH, NULL},
#endif
    [SB_LIBRARY_DW] = {"libdw.so.1", NULL},
    [SB_LIBRARY_ZSTD] = {"libzstd.so.1", NULL},
    [SB_LIBRARY_LZMA] = {"liblzma.so.5", NULL},
    [SB_LIBRARY_DEBUGINFOD] = {"libdebuginfod.so.1", NULL},
};

static bool resolve(sb_library library, const sb_library_symbol *symbols, size_t count,
                    void *table) {
    void *handle = NULL;
    for (const char *const *name = file_names[library]; *name && !handle; name++)
        handle = dlopen(*name, PRIVATELY);
    for (size_t i = 0; handle && i < count; i++) {
        void *function = dlsym(handle, symbols[i].name);
        if (!function) return false;
        memcpy((char *)table + symbols[i].offset, &function, sizeof function);
    }
    return handle != NULL;
}

static bool program_is_static(void) {
#ifdef __linux__
    /* Weak, because the other backends are also built on Linux, to be tested. */
    extern bool sb_loader_is_absent(void) __attribute__((weak));
    return sb_loader_is_absent && sb_loader_is_absent();
#else
    return false;
#endif
}

const char *sb_library_load(sb_library library, const sb_library_symbol *symbols, size_t count,
                            void *table) {
    if (program_is_static())
        return library == SB_LIBRARY_CURL ? "a static program cannot load libraries; to push, "
                                            "build with STACKBEAT_LINK_CURL"
                                          : "a static program cannot load libraries";
    if (!sb_images_can_load()) return "this process was forked while the loader was in use";
    sb_fork_gate_enter();
    bool loaded = resolve(library, symbols, count, table);
    const char *reason = loaded ? NULL : dlerror();
    sb_fork_gate_leave();
    return loaded || reason ? reason : "the loader gave no reason";
}
