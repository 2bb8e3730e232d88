/* Android, whose C library and loader differ from glibc's as follows. */
#pragma once

#include "../glibc.h"

#define __ANDROID__ 1

const char *double_getprogname(void);
int double_dl_iterate_phdr(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context);

#ifndef IN_DOUBLE
#define getprogname double_getprogname
#define dl_iterate_phdr double_dl_iterate_phdr
#pragma GCC poison pthread_setcancelstate
#pragma GCC poison dladdr1
#endif
