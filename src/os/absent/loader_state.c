/* For the ELF systems that tell nothing of a kernel image or of the loader's state. Fuchsia
 * lists its vDSO like any library, and only the segments of that are sure to be mapped. */
#include "os/elf/loader.h"

uintptr_t sb_loader_kernel_image(void) {
    return 0;
}

bool sb_loader_is_busy(void) {
    return false;
}

bool sb_loader_visit_other_namespaces(sb_loader_callback *callback, void *context) {
    (void)callback, (void)context;
    return false;
}
