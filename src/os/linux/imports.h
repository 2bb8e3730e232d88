/* imports.h: rewrites the slots through which a loaded module calls other libraries. */
#pragma once

#include "os/elf/loader.h"

typedef struct sb_redirection {
    const char *name;
    uintptr_t wrapper; /* 0: leave this one alone */
    /* If set, only a slot that leads there is rewritten, or with `even_unbound` one that leads
     * nowhere yet. */
    uintptr_t original;
    bool even_unbound;
    bool even_where_defined; /* also in a module that has a function of that name */
} sb_redirection;

/* The list ends with a NULL name. The loader must have finished relocating the module. */
void sb_imports_redirect(const struct dl_phdr_info *info, const sb_redirection *redirections);
