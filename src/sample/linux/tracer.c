#include "sample/tracer.h"

#include "base/fork_gate.h"
#include "base/log.h"
#include "code/modules.h"
#include "os/elf/loader.h"
#include "os/images.h"
#include "os/linux/context.h"
#include "os/linux/thread_locals.h"
#include "os/memory.h"
#include "unwind/stack.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

#define VARIABLE "otel_thread_ctx_v1"
/* On some CPUs musl points this far into a block, at most. */
#define LARGEST_BLOCK_BIAS ((uintptr_t)0x8000)

/* A variable in static storage is at the same distance from every thread's control block. Any
 * other is in a block that is allocated when a thread first uses it; the official way to reach it
 * would allocate that block, so the handler reads the thread's table of blocks instead. */
enum { NOT_FOUND, IN_STATIC_STORAGE, IN_DYNAMIC_BLOCK, OUT_OF_REACH };
SB_HOT_DATA static atomic_int place;
static uintptr_t offset;
static size_t block_number;
static uint64_t searched_generation;

typedef struct candidate {
    size_t to_skip;
    size_t block_number;
    size_t block_size;
    bool is_permanent;
    char path[SB_PATH_MAX];
} candidate;

static int find_mention(struct dl_phdr_info *info, size_t size, void *context) {
    candidate *found = context;
    if (!SB_LOADER_TELLS(size, dlpi_tls_modid) || !info->dlpi_tls_modid) return 0;
    const sb_slice names = sb_loader_dynamic_strings(info);
    if (!memmem(names.start, names.length, VARIABLE, sizeof VARIABLE) || found->to_skip-- > 0)
        return 0;
    found->block_number = info->dlpi_tls_modid;
    for (const ElfW(Phdr) *header = info->dlpi_phdr; header < info->dlpi_phdr + info->dlpi_phnum;
         header++) {
        if (header->p_type == PT_TLS) found->block_size = header->p_memsz;
        if (header->p_type == PT_LOAD &&
            sb_modules_find_permanent(info->dlpi_addr + header->p_vaddr))
            found->is_permanent = true;
    }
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

static bool try_candidate(size_t index) {
    candidate found = {.to_skip = index};
    sb_loader_iterate(find_mention, &found);
    if (found.block_number == 0) return false;
    const uintptr_t address = own_address(found.path);
    const uintptr_t control_block = sb_control_block();
    if (!address) return true;
    const uintptr_t block = sb_thread_locals_block(control_block, found.block_number);
    if (sb_thread_local_is_static(address, found.is_permanent)) {
        offset = address - control_block;
        place = IN_STATIC_STORAGE;
    } else if (block &&
               address - block + LARGEST_BLOCK_BIAS < found.block_size + LARGEST_BLOCK_BIAS) {
        offset = address - block;
        block_number = found.block_number;
        place = IN_DYNAMIC_BLOCK;
    } else {
        place = OUT_OF_REACH;
    }
    return true;
}

void sb_tracer_search(void) {
    if (place != NOT_FOUND) return;
    const uint64_t generation = sb_images_generation();
    if (generation == searched_generation || !sb_images_can_load()) return;
    searched_generation = generation;
    for (size_t index = 0; place == NOT_FOUND && try_candidate(index);) index++;
    if (place == OUT_OF_REACH)
        sb_log(SB_LOG_WARN, "cannot read spans from " VARIABLE
                            " with this C library, unless the tracer is loaded with the program");
    else if (place != NOT_FOUND)
        sb_log(SB_LOG_INFO, "reading spans from " VARIABLE);
}

SB_SIGNAL_SAFE static uintptr_t read_dynamic(uintptr_t control_block, size_t size) {
    const uintptr_t block = sb_thread_locals_block(control_block, block_number);
    const uintptr_t record = block ? sb_word_if_mapped(block + offset) : 0;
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

uintptr_t sb_tracer_record_of(uintptr_t distance) {
    const uintptr_t base = place == IN_STATIC_STORAGE ? sb_control_block() + distance : 0;
    uintptr_t record = 0;
    return base && sb_memory_copy(&record, base + offset, sizeof record) == sizeof record ? record
                                                                                          : 0;
}
