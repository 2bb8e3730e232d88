#include "sample/tracer.h"

#include "base/fork_gate.h"
#include "base/log.h"
#include "code/modules.h"
#include "os/elf/loader.h"
#include "os/images.h"
#include "os/linux/context.h"
#include "os/memory.h"
#include "unwind/stack.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#define VARIABLE "otel_thread_ctx_v1"

/* A variable in static storage is at the same distance from every thread's control block. Any
 * other is in a block that is allocated when a thread first uses it; the official way to reach it
 * would allocate that block, so the handler reads the thread's table of blocks instead. */
enum { NOT_FOUND, IN_STATIC_STORAGE, IN_DYNAMIC_BLOCK };
SB_HOT_DATA static atomic_int place;
static uintptr_t offset;
static size_t block_number;
static uint64_t searched_generation;

typedef struct candidate {
    size_t to_skip;
    size_t block_number;
    uintptr_t own_block;
    bool is_permanent;
    char path[SB_PATH_MAX];
} candidate;

static int find_mention(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    candidate *found = context;
    const sb_slice names = info->dlpi_tls_modid ? sb_loader_dynamic_strings(info) : sb_slice_of("");
    if (!memmem(names.start, names.length, VARIABLE, sizeof VARIABLE) || found->to_skip-- > 0)
        return 0;
    found->block_number = info->dlpi_tls_modid;
    found->own_block = (uintptr_t)info->dlpi_tls_data;
    for (size_t i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_LOAD &&
            sb_modules_find_permanent(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr))
            found->is_permanent = true;
    sb_format(found->path, sizeof found->path, "%s", info->dlpi_name);
    return 1;
}

/* The handle is kept, so that the tracer's storage cannot go away under a handler. */
static uintptr_t own_address(const char *path) {
    sb_fork_gate_enter();
    void *handle = dlopen(path[0] ? path : NULL, RTLD_LAZY | RTLD_NOLOAD);
    const uintptr_t address = handle ? (uintptr_t)dlsym(handle, VARIABLE) : 0;
    sb_fork_gate_leave();
    return address;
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
 * both. Only glibc counts the latter as stack, and only glibc puts later modules there. */
static bool is_static(const candidate *found, uintptr_t address, uintptr_t control_block) {
    if (!SB_TLS_FOLLOWS_POINTER) return address > (uintptr_t)found && address < control_block;
    return address >= control_block && (found->is_permanent || address < end_of_own_mapping());
}

static bool try_candidate(size_t index) {
    candidate found = {.to_skip = index};
    sb_loader_iterate(find_mention, &found);
    if (found.block_number == 0) return false;
    const uintptr_t address = own_address(found.path);
    const uintptr_t control_block = sb_control_block();
    if (is_static(&found, address, control_block)) {
        offset = address - control_block;
        place = IN_STATIC_STORAGE;
        return true;
    }
    found.to_skip = index;
    sb_loader_iterate(find_mention, &found); /* the look-up has allocated our own block */
    if (found.own_block && address - found.own_block < SB_MIB) {
        offset = address - found.own_block;
        block_number = found.block_number;
        place = IN_DYNAMIC_BLOCK;
    }
    return true;
}

void sb_tracer_search(void) {
    if (place != NOT_FOUND) return;
    const uint64_t generation = sb_images_generation();
    if (generation == searched_generation || !sb_images_can_load()) return;
    searched_generation = generation;
    for (size_t index = 0; place == NOT_FOUND && try_candidate(index);) index++;
    if (place != NOT_FOUND) sb_log(SB_LOG_INFO, "reading spans from " VARIABLE);
}

SB_SIGNAL_SAFE static uintptr_t read_if_mapped(uintptr_t address) {
    const bool usable = address % sizeof address == 0 && sb_memory_is_readable(address);
    return usable ? sb_load_word(address) : 0;
}

/* glibc's table has two words for each block, and its length two words before the first. The
 * signal may have interrupted its reallocation, so every step is probed. */
SB_SIGNAL_SAFE static uintptr_t read_dynamic(uintptr_t control_block, size_t size) {
    const uintptr_t entry_size = 2 * sizeof(uintptr_t);
    const uintptr_t table = sb_load_word(control_block + (uintptr_t)SB_TLS_TABLE_OFFSET);
    if (block_number > read_if_mapped(table - entry_size)) return 0;
    const uintptr_t block = read_if_mapped(table + block_number * entry_size);
    if (block == 0 || block == UINTPTR_MAX) return 0;
    const uintptr_t record = read_if_mapped(block + offset);
    const bool readable =
        record && sb_memory_is_readable(record) && sb_memory_is_readable(record + size - 1);
    return readable ? record : 0;
}

SB_HOT const uint8_t *sb_tracer_record(size_t size) {
    const uintptr_t control_block = sb_control_block();
    switch (atomic_load(&place)) {
    case IN_STATIC_STORAGE: return (const uint8_t *)sb_load_word(control_block + offset);
    case IN_DYNAMIC_BLOCK: return (const uint8_t *)read_dynamic(control_block, size);
    default: return NULL;
    }
}
