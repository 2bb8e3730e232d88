/* cancellation.h: keeps a thread from being cancelled within code that a signal handler may run.
 * Between the two calls, each cancellation point must go through SB_UNCANCELLED. */
#pragma once

#include "os/thread.h"

#ifdef __NetBSD__
/* There pthread_setcancelstate takes the thread's own mutex, which the interrupted code may hold.
 * But a thread is cancelled only at a cancellation point, and a bare system call is none. */
#include <sys/syscall.h>
#include <unistd.h>
#define sb_handler_defer_cancellation() 0
#define sb_handler_restore_cancellation(state) ((void)(state))
#define SB_UNCANCELLED(call, ...) syscall(SYS_##call, __VA_ARGS__)
#else
#define sb_handler_defer_cancellation sb_thread_defer_cancellation
#define sb_handler_restore_cancellation sb_thread_restore_cancellation
#define SB_UNCANCELLED(call, ...) call(__VA_ARGS__)
#endif
