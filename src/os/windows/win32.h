/* win32.h: the Windows API, and what the files of this directory share. */
#pragma once

#include "os/file.h"

#include <windows.h>

#ifdef __CYGWIN__
#define _strdup strdup
#endif

/* Windows counts time in steps of 100 ns. */
#define SB_WIN32_TICK 100

static inline int64_t sb_win32_duration(FILETIME time) {
    return (int64_t)(((uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime) * SB_WIN32_TICK);
}
int64_t sb_win32_unix_time(FILETIME time);
int64_t sb_win32_thread_cpu(HANDLE thread); /* negative if unknown */

/* GetLastError as an error number: the C library's where the core tests for it. */
int sb_win32_error(void);

/* Only the low 32 bits of a handle count. */
static inline HANDLE sb_win32_handle(sb_file file) {
    return (HANDLE)(intptr_t)file;
}
static inline sb_file sb_win32_file(HANDLE handle) {
    return (sb_file)(intptr_t)handle;
}

/* False, with "", if it does not fit. */
bool sb_win32_narrow(const wchar_t *text, char *out, size_t capacity);
/* These two also turn the slashes. The first sets the last error if it fails. */
bool sb_win32_wide_path(const char *path, wchar_t out[SB_PATH_MAX]);
bool sb_win32_narrow_path(const wchar_t *path, char *out, size_t capacity);
bool sb_win32_module_path(HMODULE module, char *out, size_t capacity);

HMODULE sb_win32_own_module(void);
/* Loads a DLL from the directory of our own module, or returns NULL. */
HMODULE sb_win32_load_beside_us(const char *name);
/* The address of a function of a DLL that is loaded, or 0. */
uintptr_t sb_win32_function(const char *module, const char *name);

/* Runs what sb_thread_at_exit was given. */
void sb_win32_thread_ends(void);
