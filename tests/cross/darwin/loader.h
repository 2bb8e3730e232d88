/* loader.h: the double of dyld. It maps files in which a Mach-O image is already laid out. */
#pragma once

#include "driver.h"
#include "symbol/lookup.h"

typedef enum image_role { AS_BUILT, AS_DYLD, AS_PROGRAM, IN_SHARED_CACHE } image_role;

typedef struct mapped_image {
    uint8_t *bytes; /* writable and executable, with nothing readable after them */
    size_t size;
    const char *path;
} mapped_image;

mapped_image *loader_open(const char *path, image_role role);
void loader_close(mapped_image *image);

/* The name of one address, or "?". It lasts until the next call. */
const char *loader_name(const sb_module *module, uintptr_t address);

/* A file that is loaded while the first function registers with dyld, and its image. */
extern const char *loader_races_with;
extern mapped_image *loader_raced;
