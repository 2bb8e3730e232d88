/* Warm unwinding of a 50-frame stack without frame pointers: stackbeat_capture beside libunwind's
 * unw_backtrace. */
#define UNW_LOCAL_ONLY
#include "rounds.h"
#include "stackbeat.h"

#include <libunwind.h>

enum { FRAMES = 50, CAPACITY = 128, CALLS = 20000 };

static NOINLINE int measure(void) {
    uint64_t ours[CAPACITY];
    void *theirs[CAPACITY];
    const size_t depth = stackbeat_capture(ours, CAPACITY);
    if (depth != FRAMES || unw_backtrace(theirs, CAPACITY) != FRAMES) {
        fprintf(stderr, "expected %d frames from both; stackbeat found %zu\n", FRAMES, depth);
        return 1;
    }
    double stackbeat[ROUNDS];
    double libunwind[ROUNDS];
    double ratios[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        const double start = cpu_nanoseconds();
        for (int call = 0; call < CALLS; call++) stackbeat_capture(ours, CAPACITY);
        const double middle = cpu_nanoseconds();
        for (int call = 0; call < CALLS; call++) unw_backtrace(theirs, CAPACITY);
        libunwind[round] = (cpu_nanoseconds() - middle) / (CALLS * FRAMES);
        stackbeat[round] = (middle - start) / (CALLS * FRAMES);
        ratios[round] = stackbeat[round] / libunwind[round];
    }
    print_row("stackbeat, ns per frame", stackbeat);
    print_row("libunwind, ns per frame", libunwind);
    print_row("stackbeat / libunwind", ratios);
    return 0;
}

/* Distinct functions with frames of different sizes: recursion would flatter both caches. */
#define LEVEL(name, callee, size)                                                                  \
    static NOINLINE int name(void) {                                                               \
        volatile char locals[size];                                                                \
        locals[0] = 0;                                                                             \
        return callee() + locals[0];                                                               \
    }
#define FIVE_LEVELS(name, callee)                                                                  \
    LEVEL(name##_4, callee, 8)                                                                     \
    LEVEL(name##_3, name##_4, 40)                                                                  \
    LEVEL(name##_2, name##_3, 100)                                                                 \
    LEVEL(name##_1, name##_2, 24)                                                                  \
    LEVEL(name, name##_1, 200)

FIVE_LEVELS(from_5, measure)
FIVE_LEVELS(from_10, from_5)
FIVE_LEVELS(from_15, from_10)
FIVE_LEVELS(from_20, from_15)
FIVE_LEVELS(from_25, from_20)
FIVE_LEVELS(from_30, from_25)
FIVE_LEVELS(from_35, from_30)
FIVE_LEVELS(from_40, from_35)
FIVE_LEVELS(from_45, from_40)

int main(void) {
    return from_45() ? EXIT_FAILURE : EXIT_SUCCESS;
}
