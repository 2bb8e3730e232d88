/* posix.h: what the doubles of systems other than Linux share. Follows a system_context. */
#pragma once

#undef __linux__
#undef __linux
#undef SI_TKILL
#undef F_OFD_SETLK
#undef MADV_NOHUGEPAGE

int double_sigaction(int number, const struct sigaction *action, struct sigaction *previous);
int double_stat(const char *path, struct stat *status);

#ifdef IN_DOUBLE
void convert_context(const linux_context *from, system_context *to);
#else
#define ucontext_t system_context
#define sigaction(...) double_sigaction(__VA_ARGS__)
#define stat(...) double_stat(__VA_ARGS__)
#pragma GCC poison pthread_getattr_np
#pragma GCC poison sem_clockwait
#endif
