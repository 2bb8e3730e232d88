// Functions whose names, lines and inlined frames the tests know. Built in several ways.
#include "host.h"
#include "stackbeat.h" // must compile as C++

#include <cstring>

namespace shop {

template <typename Price> struct Cart {
    Price total = 0;

    __attribute__((always_inline)) void add_up() {
        total += spin(300 * MILLISECOND); // line of add_up
    }

    NOINLINE bool operator<(const Cart &other) {
        add_up(); // line of operator<
        return total < other.total;
    }
};

} // namespace shop

extern "C" {

// Exported, and right before a function that is not.
__attribute__((section(".text.pair"), noinline)) void exported_neighbour() {
    __asm__ volatile("");
}

__attribute__((section(".text.pair"), noinline)) static void private_work() {
    const int64_t start = read_clock(CLOCK_THREAD_CPUTIME_ID);
    while (read_clock(CLOCK_THREAD_CPUTIME_ID) - start < 300 * MILLISECOND) {
        for (int i = 0; i < 100000; i++) __asm__ volatile("pause; nop; pause; nop");
    }
}
}

static void names() {
    shop::Cart<long> first;
    shop::Cart<long> second;
    CHECK(!(first < second));
    private_work();
    __asm__ volatile("");
}

static void through_stubs() {
    static char text[] = "";
    const int64_t start = read_clock(CLOCK_THREAD_CPUTIME_ID);
    while (read_clock(CLOCK_THREAD_CPUTIME_ID) - start < 600 * MILLISECOND) {
        for (int i = 0; i < 100000; i++) {
            char *volatile opaque = text;
            CHECK(strlen(opaque) == 0);
        }
    }
}

const scenario scenarios[] = {SCENARIO(names), SCENARIO(through_stubs), {nullptr, nullptr}};
