/* common.h: the few macros and constants that every layer uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Marks a function that may run in the signal handler: it never allocates, locks, logs or enters
 * the loader. The tests check the handler's call graph in the built library. */
#define SB_SIGNAL_SAFE

/* The core reaches a compiler's extensions only through these:
 *   SB_READS_RAW_MEMORY  for code that reads other functions' frames, which sanitizers would report
 *   SB_HIDDEN            for a variable that files share, and that must not cost a look-up to reach
 */
#ifdef __GNUC__
#define SB_NOINLINE __attribute__((noinline))
#define SB_READS_RAW_MEMORY __attribute__((no_sanitize("address", "thread")))
#define SB_PREFETCH(address) __builtin_prefetch((const void *)(address))
#define SB_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define SB_RETURN_ADDRESS() ((uintptr_t)__builtin_return_address(0))
#else
void *_ReturnAddress(void);
#pragma intrinsic(_ReturnAddress)
#define SB_NOINLINE __declspec(noinline)
#define SB_READS_RAW_MEMORY
#define SB_PREFETCH(address) ((void)(address))
#define SB_UNLIKELY(condition) (condition)
#define SB_RETURN_ADDRESS() ((uintptr_t)_ReturnAddress())
#endif

#if defined(__ELF__) || defined(__MACH__)
#define SB_HIDDEN __attribute__((visibility("hidden")))
#else
#define SB_HIDDEN
#endif

/* For the code and data that every sample needs. A sample finds each cache cold, so they are kept
 * together, on few pages. */
#if defined(__ELF__)
#define SB_HOT __attribute__((section(".text.hot.stackbeat")))
#define SB_HOT_DATA __attribute__((section(".data.hot.stackbeat")))
#else
#define SB_HOT
#define SB_HOT_DATA
#endif

/* To MinGW's gcc, "printf" means a Microsoft dialect from before C99. */
#if defined(__clang__)
#define SB_PRINTF(index) __attribute__((format(printf, (index), (index) + 1)))
#elif defined(__GNUC__)
#define SB_PRINTF(index) __attribute__((format(gnu_printf, (index), (index) + 1)))
#else
#define SB_PRINTF(index)
#endif

#define SB_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define SB_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SB_MAX(a, b) ((a) > (b) ? (a) : (b))
#define SB_ABS(a) SB_MAX(a, -(a))

/* Durations and instants are signed nanoseconds. */
#define SB_MILLISECOND INT64_C(1000000)
#define SB_SECOND INT64_C(1000000000)
#define SB_NEVER INT64_MAX

#define SB_CACHE_LINE 64

#define SB_KIB ((size_t)1024)
#define SB_MIB (SB_KIB * 1024)

/* "No such entry", for functions that return an index. */
#define SB_NONE UINT32_MAX

#define SB_PATH_MAX 4096

static inline size_t sb_align_up(size_t size, size_t alignment) {
    return (size + alignment - 1) & ~(alignment - 1);
}
