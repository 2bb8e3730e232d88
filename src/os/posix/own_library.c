/* Our own code, as the loader sees it. */
#include "os/library.h"

#include <dlfcn.h>

static const char anchor = 0;

bool sb_library_is_shadowed(void) {
    Dl_info self;
    Dl_info first;
    const void *found = dlsym(RTLD_DEFAULT, "stackbeat_start");
    if (!found) dlerror();
    return found && dladdr(found, &first) && dladdr(&anchor, &self) &&
           first.dli_fbase != self.dli_fbase;
}

void sb_library_pin_self(void) {
    Dl_info self;
    if (!dladdr(&anchor, &self) || !self.dli_fname) return;
    /* Fails, harmlessly, when we are part of the executable; the host must not see that error. */
    if (!dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE)) dlerror();
}
