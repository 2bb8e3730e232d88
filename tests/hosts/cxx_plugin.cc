// A C++ library for a C program to load: only it can see the C++ runtime.
#include <cstdint>
#include <new>

static int64_t count_failures(int64_t (*)(int64_t), int64_t size) {
    try {
        char *volatile block = new char[static_cast<uint64_t>(size)];
        delete[] block;
        return 0;
    } catch (const std::bad_alloc &) {
        return 1;
    }
}

extern "C" int64_t (*const plugin_entry)(int64_t (*)(int64_t), int64_t) = count_failures;
