/* Comes before glibc, and makes it behave as Fuchsia's C library does where stackbeat could tell.
 * Also fails the test if a thread that holds a token allocates or enters the loader. */
#include "kernel.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void forbid_during_suspension(void) {
    if (kernel_caller_holds_token()) kernel_fail("the allocator or loader during a suspension");
}

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);

void *malloc(size_t size) {
    forbid_during_suspension();
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    forbid_during_suspension();
    return __libc_calloc(count, size);
}

void *realloc(void *block, size_t size) {
    forbid_during_suspension();
    return __libc_realloc(block, size);
}

void free(void *block) {
    forbid_during_suspension();
    __libc_free(block);
}

int pthread_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void)) {
    (void)prepare;
    (void)parent;
    (void)child;
    errno = ENOSYS;
    return -1;
}

typedef int module_visitor(struct dl_phdr_info *info, size_t size, void *context);
typedef struct module_visit {
    module_visitor *visit;
    void *context;
} module_visit;

static int visit_by_soname(struct dl_phdr_info *info, size_t size, void *context) {
    const module_visit *to = context;
    struct dl_phdr_info renamed = *info;
    const char *slash = strrchr(info->dlpi_name, '/');
    renamed.dlpi_name = slash ? slash + 1 : info->dlpi_name[0] ? "<vDSO>" : "";
    if (strcmp(renamed.dlpi_name, "libc.so.6") == 0) renamed.dlpi_name = "libc.so";
    return to->visit(&renamed, size, to->context);
}

int dl_iterate_phdr(module_visitor *visit, void *context) {
    forbid_during_suspension();
    int (*real)(module_visitor *, void *) = dlsym(RTLD_NEXT, "dl_iterate_phdr");
    return real(visit_by_soname, &(module_visit){visit, context});
}

/* The package's bin and lib are both the directory that ZIRCON_PACKAGE names. */
static const char *outside_package(const char *path, char buffer[PATH_MAX]) {
    const size_t length = strlen("/pkg/bin");
    if (strncmp(path, "/pkg/bin", length) != 0 && strncmp(path, "/pkg/lib", length) != 0)
        return path;
    const char *package = getenv("ZIRCON_PACKAGE");
    if (!package) kernel_fail("ZIRCON_PACKAGE is not set");
    snprintf(buffer, PATH_MAX, "%s%s", package, path + length);
    return buffer;
}

int openat(int directory, const char *path, int flags, ...) {
    char buffer[PATH_MAX];
    va_list rest;
    va_start(rest, flags);
    const mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return (int)syscall(SYS_openat, directory, outside_package(path, buffer), flags, mode);
}

DIR *opendir(const char *path) {
    const int directory = openat(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return directory < 0 ? NULL : fdopendir(directory);
}
