/* A host with its own use of OpenSSL, which frees its global state as the process exits. */
#include "host.h"

#include <dlfcn.h>

BURNER(work)

static void uses_openssl(void) {
    int (*initialise)(uint64_t, const void *) =
        dlsym(dlopen("libssl.so.3", RTLD_NOW), "OPENSSL_init_ssl");
    CHECK(initialise && initialise(0, NULL) == 1);
    work((int)strtol(arguments[0], NULL, 10));
}

const scenario scenarios[] = {SCENARIO(uses_openssl), {NULL, NULL}};
