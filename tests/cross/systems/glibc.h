/* glibc.h: begins each double's system.h, which is read before every source. It takes in what the
 * sources need of glibc, and then forgets that this is Linux. */
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#ifndef _FILE_OFFSET_BITS
#define _FILE_OFFSET_BITS 64
#endif

#include <assert.h>
#include <ctype.h>
#include <dirent.h>
#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#undef __GLIBC__
#undef ElfW
#undef STT_GNU_IFUNC
#undef NT_GNU_BUILD_ID

/* The double's own source needs the real names. */
#ifdef IN_DOUBLE
typedef ucontext_t linux_context;
typedef struct dl_phdr_info linux_image;
#endif
