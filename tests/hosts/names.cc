// Code that is awkward to name. Built in several ways.
#include "host.h"

#define INLINED __attribute__((always_inline)) inline
// Time is spent in the very place where this stands.
#define WORK()                                                                                     \
    for (allowance time = allow(120 * MILLISECOND); remains(&time);)                               \
        for (int i = 0; i < 100000; i++) __asm__ volatile("pause; nop; pause; nop")

namespace {
struct Parser {
    INLINED static void run() {
        WORK();
    }
};
} // namespace

namespace shop {
static INLINED void run() {
    WORK(); // line of shop::run
}
} // namespace shop

static NOINLINE void scopes() {
    const auto first = []() __attribute__((always_inline)) {
        WORK();
    };
    const auto second = []() __attribute__((always_inline)) {
        WORK();
    };
    Parser::run();
    shop::run();
    first();
    second();
}

template <int depth> INLINED void nested() {
    if constexpr (depth == 40) {
        WORK();
    } else {
        nested<depth + 1>();
    }
}

static NOINLINE void deep() {
    nested<1>();
}

template <int number> struct an_option_with_a_long_name {};
template <typename... Options> NOINLINE void dispatch() {
    WORK();
}
template <int count, typename... Options> static void with_options() {
    if constexpr (count == 0)
        dispatch<Options...>();
    else
        with_options<count - 1, an_option_with_a_long_name<count>, Options...>();
}

static void long_names() {
    with_options<150>();
    with_options<600>();
}

// Large, so that where the linker drops it, its debug information covers the code that is kept.
#define TIMES_8(text) text text text text text text text text
static INLINED void dropped_too() {
    __asm__ volatile(".skip 64, 0x90");
}
void never_called() {
    TIMES_8(TIMES_8(TIMES_8(dropped_too();)))
}

const scenario scenarios[] = {
    SCENARIO(scopes), SCENARIO(deep), SCENARIO(long_names), {nullptr, nullptr}};
