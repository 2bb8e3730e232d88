/* exports.h: the symbols that a loaded image exports, for when its file is gone. */
#pragma once

#include "os/elf/types.h"
#include "os/images.h"

/* The symbols are followed by their names, in one block from sb_pages_alloc. */
typedef struct sb_exports {
    uint8_t *bytes;
    size_t symbols_size, names_size;
} sb_exports;

/* Gives zero unless this very image is still loaded. */
sb_exports sb_exports_copy(const sb_image *image);

/* With each name that a loaded image defines. */
void sb_exports_visit(const struct dl_phdr_info *info,
                      void (*visit)(void *context, const char *name), void *context);
