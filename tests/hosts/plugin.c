/* A library to load at run time. Built twice, with the same code under two names. */
#include <stdint.h>

typedef int64_t spinner(int64_t duration);

__attribute__((noinline)) int64_t PLUGIN_NAME(spinner *spin, int64_t duration) {
    const int64_t used = spin(duration);
    __asm__ volatile("");
    return used;
}

int64_t (*const plugin_entry)(spinner *, int64_t) = PLUGIN_NAME;
