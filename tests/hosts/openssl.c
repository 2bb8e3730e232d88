/* A host with its own use of OpenSSL, which frees its global state as the process exits. */
#include "host.h"

#include <dlfcn.h>

BURNER(work)

static void *openssl_function(const char *name) {
    void *function = dlsym(dlopen("libssl.so.3", RTLD_NOW), name);
    CHECK(function != NULL);
    return function;
}

static void uses_openssl(void) {
    int (*initialise)(uint64_t, const void *) = openssl_function("OPENSSL_init_ssl");
    CHECK(initialise(0, NULL) == 1);
    work((int)strtol(arguments[0], NULL, 10));
}

static void shuts_openssl_down(void) {
    void (*clean_up)(void) = openssl_function("OPENSSL_cleanup");
    uses_openssl();
    clean_up();
}

const scenario scenarios[] = {SCENARIO(uses_openssl), SCENARIO(shuts_openssl_down), {NULL, NULL}};
