// A C++ library with operators of its own, for a C program to load.
#include <cstdint>
#include <cstdlib>

static int64_t calls;

void *operator new[](size_t size) {
    calls++;
    return malloc(size);
}

void operator delete[](void *block) noexcept {
    calls++;
    free(block);
}

void operator delete[](void *block, size_t) noexcept {
    operator delete[](block);
}

static int64_t count_own_calls(int64_t (*)(int64_t), int64_t size) {
    char *volatile block = new char[static_cast<uint64_t>(size)];
    delete[] block;
    return calls; // NOLINT(clang-analyzer-unix.Malloc): it does not follow our delete
}

extern "C" int64_t (*const plugin_entry)(int64_t (*)(int64_t), int64_t) = count_own_calls;
