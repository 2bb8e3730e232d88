// Keeps 4 MB by each entry point that the allocator has, and gives back as much by each of its ways
// to free.
#include <cstdlib>
#include <cstring>
#include <new>
#include <string>

#ifdef IS_LINKED_STATICALLY
#define OPTIONAL
#else
#define OPTIONAL __attribute__((weak))
#endif

extern "C" {
OPTIONAL void *mallocx(size_t size, int flags);
OPTIONAL void *rallocx(void *block, size_t size, int flags);
OPTIONAL void dallocx(void *block, int flags);
OPTIONAL void sdallocx(void *block, size_t size, int flags);
__attribute__((weak)) void *tc_malloc(size_t size);
__attribute__((weak)) int tc_posix_memalign(void **out, size_t alignment, size_t size);
__attribute__((weak)) void tc_free_sized(void *block, size_t size);
__attribute__((weak)) void *mi_zalloc(size_t size);
__attribute__((weak)) void *mi_heap_new();
__attribute__((weak)) void *mi_heap_calloc(void *heap, size_t count, size_t size);
__attribute__((weak)) void *mi_reallocn(void *block, size_t count, size_t size);
__attribute__((weak)) void mi_free(void *block);
}

static constexpr size_t size = 4 << 20;
static void *volatile kept;

static __attribute__((noinline)) void *seen(void *block) {
    return kept = block;
}

static __attribute__((noinline)) void by_its_own_calls() {
    if (seen(reinterpret_cast<void *>(mallocx))) {
        seen(rallocx(mallocx(size / 2, 0), size, 0));
        dallocx(mallocx(size / 2, 0), 0);
        sdallocx(mallocx(size, 0), size, 0);
    } else if (tc_malloc) {
        void *block = nullptr;
        tc_posix_memalign(&block, 64, size);
        tc_free_sized(tc_malloc(2 * size), 2 * size);
    } else {
        seen(mi_reallocn(mi_zalloc(size), 4, size / 4));
        mi_free(mi_heap_calloc(mi_heap_new(), 2, size / 2));
    }
    seen(nullptr);
}

static __attribute__((noinline)) void by_operators() {
    seen(new char[size]);
    operator delete(seen(operator new(size)), size);
    const std::string grown_by_the_runtime(size - 1, 'x');
    seen(nullptr);
}

static __attribute__((noinline)) void by_malloc() {
    seen(malloc(size));
    auto *text = static_cast<char *>(memset(seen(calloc(1, size)), 'x', size - 1));
    free(seen(strdup(text)));
    free(text);
    seen(nullptr);
}

extern "C" void use_entry_points() {
    by_its_own_calls();
    by_operators();
    by_malloc();
}

#ifdef IS_LINKED_STATICALLY
int main() {
    use_entry_points();
}
#endif
