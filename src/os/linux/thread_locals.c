#include "os/linux/thread_locals.h"

#include "os/linux/context.h"

#include <pthread.h>

#ifdef __GLIBC__

/* The table has two words for each block, and its length two words before the first. */
uintptr_t sb_thread_locals_block(uintptr_t control_block, size_t number) {
    const uintptr_t entry_size = 2 * sizeof(uintptr_t);
    const uintptr_t table = sb_word_if_mapped(control_block + (uintptr_t)SB_TLS_TABLE_OFFSET);
    if (number > sb_word_if_mapped(table - entry_size)) return 0;
    const uintptr_t block = sb_word_if_mapped(table + number * entry_size);
    return block == UINTPTR_MAX ? 0 : block;
}

static uintptr_t end_of_own_mapping(void) {
    pthread_attr_t attributes;
    void *stack = NULL;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return 0;
    pthread_attr_getstack(&attributes, &stack, &size);
    pthread_attr_destroy(&attributes);
    return (uintptr_t)stack + size;
}

/* Static storage shares the thread's mapping: between its stack and its control block, or above
 * both. A module that is loaded later may be given room there too. */
bool sb_thread_local_is_static(uintptr_t address, bool came_with_program) {
    const uintptr_t control_block = sb_control_block();
    if (!SB_TLS_FOLLOWS_POINTER)
        return address > (uintptr_t)__builtin_frame_address(0) && address < control_block;
    return address >= control_block && (came_with_program || address < end_of_own_mapping());
}

#else

#define LARGEST_STATIC_STORAGE (64 * SB_MIB)

/* musl's table has its length, and then a word for each block. */
uintptr_t sb_thread_locals_block(uintptr_t control_block, size_t number) {
    const uintptr_t word = sizeof(uintptr_t);
    const uintptr_t table =
        sb_word_if_mapped(SB_TLS_FOLLOWS_POINTER ? control_block - word : control_block + word);
    return number > sb_word_if_mapped(table) ? 0 : sb_word_if_mapped(table + number * word);
}

/* A later module's block may look static, but is not at the same place in older threads. */
bool sb_thread_local_is_static(uintptr_t address, bool came_with_program) {
    const uintptr_t control_block = sb_control_block();
    return came_with_program &&
           (SB_TLS_FOLLOWS_POINTER ? address - control_block : control_block - address) <
               LARGEST_STATIC_STORAGE;
}

#endif
