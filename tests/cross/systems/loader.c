#include "system.h"

#include "loader.h"

typedef struct visit {
    int (*function)(struct brief_image *, size_t, void *);
    void *context;
} visit;

static int pass_on(linux_image *from, size_t size, void *context) {
    (void)size;
    const visit *self = context;
    struct brief_image image = {from->dlpi_addr,
                                from->dlpi_name[0] ? from->dlpi_name : program_invocation_name,
                                from->dlpi_phdr, from->dlpi_phnum};
    adjust_image(&image);
    return self->function(&image, sizeof image, self->context);
}

int double_dl_iterate_phdr(int (*function)(struct brief_image *, size_t, void *), void *context) {
    return dl_iterate_phdr(pass_on, &(visit){function, context});
}
