/* Opens modules' debug information, and keeps it open while it is in use and within the budget. */
#include "base/counters.h"
#include "base/log.h"
#include "modules/module_file.h"
#include "os/allocation_guard.h"
#include "symbol/dwarf/dwarf.h"
#include "symbol/dwarf/zstd_sections.h"

#include <string.h>

typedef struct handle {
    uint64_t module_serial; /* 0: free */
    Elf *elf;
    Dwarf *dwarf;
    sb_arena expanded;
    size_t size;
    bool was_begun;
    bool used;
} handle;

static sb_libdw dw;
static handle handles[16];
static bool warned_of_budget;

static bool load_library(void) {
#define SYMBOL(function) {#function, offsetof(sb_libdw, function)},
    static const sb_library_symbol symbols[] = {SB_LIBDW_FUNCTIONS(SYMBOL)};
    static bool loaded;
    static bool warned;
    if (loaded) return true;
    /* Tried again each time: the cause may be a passing lack of descriptors. */
    const char *problem = sb_library_load(SB_LIBRARY_DW, symbols, SB_COUNT_OF(symbols), &dw);
    if (problem && !warned) sb_log(SB_LOG_WARN, "frames will have names but no lines: %s", problem);
    warned = warned || problem;
    if (problem) return false;
    dw.elf_version(EV_CURRENT);
    sb_allocation_guard_install((uintptr_t)dw.dwarf_begin_elf);
    loaded = true;
    return true;
}

void sb_dwarf_prepare(void) {
    load_library();
}

/* The size once expanded. */
static uint64_t debug_size(const sb_elf *elf, bool *compressed) {
    uint64_t total = 0;
    for (size_t i = 0; i < elf->section_count; i++) {
        const sb_elf_section *section = sb_elf_section_at(elf, i);
        char name[sizeof ".debug_"] = "";
        if (section) sb_elf_section_name(elf, section, name, sizeof name);
        if (!section || !strstr(name, "debug")) continue;
        ElfW(Chdr) header = {.ch_size = section->sh_size};
        if (section->sh_flags & SHF_COMPRESSED)
            sb_elf_read(elf, section, 0, &header, sizeof header);
        *compressed = *compressed || (section->sh_flags & SHF_COMPRESSED) || name[1] == 'z';
        total += SB_MIN(header.ch_size, UINT64_C(1) << 40);
    }
    return total;
}

static void close_handle(handle *open) {
    if (open->dwarf) dw.dwarf_end(open->dwarf);
    if (open->elf) dw.elf_end(open->elf);
    sb_arena_free(&open->expanded);
    *open = (handle){0};
}

static handle *make_room(size_t size, size_t memory_limit) {
    for (size_t victim = 0;; victim++) {
        handle *unused = NULL;
        size_t total = size;
        for (size_t i = 0; i < SB_COUNT_OF(handles); i++) {
            total += handles[i].size;
            if (handles[i].module_serial == 0) unused = &handles[i];
        }
        if (unused && (total <= memory_limit || victim == SB_COUNT_OF(handles))) return unused;
        close_handle(&handles[victim]);
    }
}

static handle *open_handle(const sb_module *module, const sb_elf *elf, bool may_map,
                           size_t memory_limit) {
    bool compressed = false;
    const uint64_t size = debug_size(elf, &compressed);
    const bool mapped = may_map && !compressed;
    if (!mapped && size > memory_limit) {
        sb_log(warned_of_budget ? SB_LOG_DEBUG : SB_LOG_WARN,
               "no lines for %s: its debug information takes %u MiB, more than "
               "STACKBEAT_SYMBOL_MEMORY",
               sb_module_path(module), (unsigned)(size / SB_MIB));
        warned_of_budget = true;
        return NULL;
    }
    if (!load_library()) return NULL;

    handle *open = make_room((size_t)size, memory_limit);
    *open = (handle){.module_serial = module->serial, .size = (size_t)size};
    open->elf = dw.elf_begin(elf->file, mapped ? ELF_C_READ_MMAP : ELF_C_READ, NULL);
    if (open->elf && compressed) sb_expand_zstd_sections(&dw, open->elf, &open->expanded);
    return open;
}

typedef struct search {
    handle *open;
    sb_batch *batch;
} search;

static void find_lines(void *context) {
    const search *wanted = context;
    handle *open = wanted->open;
    if (open->elf && !open->was_begun) {
        open->was_begun = true;
        open->dwarf = dw.dwarf_begin_elf(open->elf, DWARF_C_READ, NULL);
        dw.elf_cntl(open->elf, ELF_C_FDDONE);
        /* libdw's own handler would end the process. */
        if (open->dwarf) dw.dwarf_new_oom_handler(open->dwarf, sb_allocation_guard_escape);
    }
    if (open->dwarf) sb_dwarf_find_lines(&dw, open->dwarf, wanted->batch);
}

void sb_dwarf_lookup(const sb_module *module, const sb_elf *elf, bool may_map, size_t memory_limit,
                     sb_batch *batch) {
    handle *open = NULL;
    for (size_t i = 0; i < SB_COUNT_OF(handles); i++)
        if (handles[i].module_serial == module->serial) open = &handles[i];
    if (!open) open = open_handle(module, elf, may_map, memory_limit);
    if (!open) return;
    open->used = true;
    if (!sb_allocation_guard_run(find_lines, &(search){open, batch})) {
        sb_count_shortage("some frames have no lines");
        for (size_t i = 0; i < batch->count; i++) batch->queries[i].frame_count = 0;
        open->dwarf = NULL; /* half-built, so not even safe to free */
        close_handle(open);
    } else if (!open->dwarf) {
        sb_log(SB_LOG_INFO, "no lines for %s: libdw cannot read it", sb_module_path(module));
    }
    if (open->size > memory_limit) close_handle(open);
}

void sb_dwarf_release(bool everything) {
    for (size_t i = 0; i < SB_COUNT_OF(handles); i++) {
        if (everything || !handles[i].used) close_handle(&handles[i]);
        handles[i].used = false;
    }
}

/* The parent's exporter may have been in the middle of using them. */
void sb_dwarf_after_fork(void) {
    memset(handles, 0, sizeof handles);
}
