#include "system.h"

#include <android/api-level.h>
#include <stdbool.h>
#include <stddef.h>

#define PAGE ((size_t)4096)

int double_android_get_device_api_level(void) {
    const char *level = getenv("ANDROID_API_LEVEL");
    return level ? (int)strtol(level, NULL, 10) : -1;
}

const char *double_getprogname(void) {
    return program_invocation_short_name;
}

typedef struct visit {
    int (*function)(linux_image *, size_t, void *);
    void *context;
    bool wants_loader;
    char *end; /* of the memory that can be read */
} visit;

static int pass_on(linux_image *image, size_t size, void *context) {
    const visit *self = context;
    if ((image->dlpi_addr == getauxval(AT_BASE)) != self->wants_loader) return 0;
    if (double_android_get_device_api_level() < 30) size = offsetof(linux_image, dlpi_adds);
    return self->function(memcpy(self->end - size, image, size), size, self->context);
}

/* The loader lists itself first. Reading more of an image than was passed is a crash. */
int double_dl_iterate_phdr(int (*function)(linux_image *, size_t, void *), void *context) {
    char *pages = mmap(NULL, 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages, PAGE, PROT_READ | PROT_WRITE);
    int result = dl_iterate_phdr(pass_on, &(visit){function, context, true, pages + PAGE});
    if (result == 0)
        result = dl_iterate_phdr(pass_on, &(visit){function, context, false, pages + PAGE});
    munmap(pages, 2 * PAGE);
    return result;
}
