/* plumbing.h: the code that memory and waiting pass through, whoever has caused them. */
#pragma once

#include "cli/stacks.h"

/* An allocator, a container, a lock or a system call. `module` is a file's own name. */
bool sb_is_plumbing(const char *name, const char *module, const char *file);

/* Of those, one whose blocks the heap profile can count. */
bool sb_is_allocator(const char *name, const char *module);

typedef enum sb_transparency {
    SB_OPAQUE,        /* time on a CPU is of interest wherever it is spent */
    SB_WHILE_WAITING, /* unless the label `state` says that the thread could run */
    SB_TRANSPARENT
} sb_transparency;

/* Whether a table of this type looks through plumbing. */
sb_transparency sb_transparency_of(const char *type);

/* How many frames at the leaf's end of this sample are to be looked through. Never all. */
size_t sb_plumbing_depth(const sb_stacks *stacks, const sb_stacks_sample *sample,
                         sb_transparency transparency);
