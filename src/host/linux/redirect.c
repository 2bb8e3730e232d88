/* Rewrites the import slots of the permanent modules, unless symbol lookup finds the wrappers. */
#include "arch/registers.h"
#include "code/modules.h"
#include "engine/linux/thread_life.h"
#include "host/linux/wrappers.h"
#include "host/system.h"
#include "os/linux/imports.h"
#include "os/linux/loader.h"

#include <dlfcn.h>

static bool is_permanent(const struct dl_phdr_info *info) {
    for (size_t i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_LOAD && (info->dlpi_phdr[i].p_flags & PF_X))
            return sb_modules_find_permanent(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr) != NULL;
    return false;
}

/* Any other module may still be in the middle of its own relocation. */
static int redirect_if_permanent(struct dl_phdr_info *info, size_t size, void *redirections) {
    (void)size;
    if (is_permanent(info)) sb_imports_redirect(info, redirections);
    return 0;
}

static bool found_by_lookup;

static sb_redirection plan(const char *name, uintptr_t wrapper, uintptr_t original) {
    const uintptr_t found = (uintptr_t)dlsym(RTLD_DEFAULT, name);
    if (!found) dlerror(); /* not the host's error to find */
    const sb_module *home = sb_modules_find_permanent(sb_function_code(found));
    found_by_lookup =
        found_by_lookup || (home && home == sb_modules_find_permanent(sb_function_code(wrapper)) &&
                            !home->image.is_program);
    /* Never bypass someone else's wrapper. */
    const bool is_plain = found == original && home && !home->image.is_program;
    return (sb_redirection){name, is_plain ? wrapper : 0, .even_where_defined = false};
}

void sb_host_redirect_calls(void) {
    sb_libc_use_own_clocks();
    static atomic_bool done;
    if (atomic_exchange(&done, true)) return;
#define PLAN(result, name, parameters, arguments)                                                  \
    plan(#name, (uintptr_t)sb_wrap_##name, (uintptr_t)sb_libc()->name),
    sb_redirection redirections[] = {SB_WRAPPED_FUNCTIONS(PLAN){0}};
    if (!found_by_lookup) sb_loader_iterate(redirect_if_permanent, redirections);
    sb_thread_life_sees_all = found_by_lookup || (sb_libc_linked && sb_loader_is_absent());
}
