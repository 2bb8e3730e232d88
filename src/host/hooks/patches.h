/* patches.h: the hooks that are reached by rewriting import slots. To export them would make a
 * program think that it has an allocator which it lacks, or override the operators of a library
 * that it loads later. */
#pragma once

#include "os/linux/imports.h"

#define SB_MOST_PATCHES 256

typedef struct sb_patch {
    sb_redirection redirection; /* with its original */
    bool is_exported;       /* so only a module that looks in its own libraries first needs it */
    bool is_only_for_speed; /* the original would reach another hook */
} sb_patch;

/* Each adds those whose originals are in the process, and returns the new count. */
size_t sb_add_operator_patches(sb_patch *patches, size_t count);
size_t sb_add_allocator_patches(sb_patch *patches, size_t count);
