#include "host/hooks/hooks.h"

#include "arch/registers.h"
#include "code/modules.h"
#include "host/hooks/lock_sites.h"
#include "host/hooks/next.h"
#include "kinds/heap/heap.h"
#include "os/linux/loader.h"
#include "profile/kind.h"

#include <string.h>

bool sb_hooks_can_exist(void) {
    return true;
}

/* Or we are, as in Rust. */
static bool is_in_program(const char *function) {
    const sb_module *program = sb_modules_program();
    void *found = dlsym(RTLD_DEFAULT, function);
    return program && (sb_module_holds(program, sb_function_code((uintptr_t)is_in_program)) ||
                       (found && !sb_loader_is_stub(found) &&
                        sb_module_holds(program, sb_function_code((uintptr_t)found))));
}

const char *sb_hooks_problem(const char *function) {
    if (sb_hook_is_reached(function)) return NULL;
    if (!SB_IS_64_BIT && strcmp(function, "munmap") == 0) return "that needs a 64-bit CPU";
    if (strcmp(function, "malloc") == 0 && is_in_program(function))
        return "the program has its own, or has no hooks for it. " SB_HEAP_REMEDY;
    return "libstackbeat-hooks.so must come first in LD_PRELOAD or in the link, and the program "
           "must not define that function itself";
}

void sb_hooks_prepare(const sb_config *config) {
    if (config->profiles & (SB_KIND_BIT(SB_LOCK) | SB_KIND_BIT(SB_HOLDER)))
        sb_lock_sites_find(config);
}
