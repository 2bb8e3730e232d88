/* Reads a module's debug information within a budget of memory, and keeps none of it. libdw forgets
 * nothing that it has read, so a large module takes several passes, each with a fresh region. */
#include "base/counters.h"
#include "base/log.h"
#include "code/module_file.h"
#include "os/allocation_guard.h"
#include "os/clock.h"
#include "os/memory.h"
#include "symbol/dwarf/dwarf.h"
#include "symbol/dwarf/lines.h"
#include "symbol/dwarf/zstd_sections.h"
#include "symbol/elf/sections.h"

#include <string.h>

/* What a pass may build before it ends, unless opening the file again would cost more than that. */
#define PASS_SIZE (2 * SB_MIB)
/* How many units of a mapped file may be skimmed before their pages are let go. */
#define UNITS_RESIDENT 8
#define MOST_UNITS_GIVEN_UP 16
#define LARGEST_REGION (SIZE_MAX / 8)
#define RESERVED_AT_MOST (UINT64_C(8) << 30)
#define NEEDLESS_SECTIONS                                                                          \
    ".debug_loc .debug_loclists .debug_macro .debug_macinfo .debug_frame .debug_pubnames "         \
    ".debug_aranges"

static sb_libdw dw;

const char *sb_dwarf_prepare(void) {
#define SYMBOL(function) {#function, offsetof(sb_libdw, function)},
    static const sb_library_symbol symbols[] = {SB_LIBDW_FUNCTIONS(SYMBOL)};
    static bool loaded;
    static bool warned;
    if (loaded) return NULL;
    /* Tried again each time: the cause may be a passing lack of descriptors. */
    const char *problem = sb_library_load(SB_LIBRARY_DW, symbols, SB_COUNT_OF(symbols), &dw);
    if (problem && !warned) sb_log(SB_LOG_WARN, "frames will have names but no lines: %s", problem);
    warned = warned || problem;
    if (problem) return problem;
    dw.elf_version(EV_CURRENT);
    sb_allocation_guard_install((uintptr_t)dw.dwarf_begin_elf);
    sb_allocation_guard_install((uintptr_t)dw.elf_begin);
    loaded = true;
    return NULL;
}

static bool is_needed(const char *name) {
    return (strncmp(name, ".debug", strlen(".debug")) == 0 ||
            strncmp(name, ".zdebug", strlen(".zdebug")) == 0) &&
           !sb_slice_is_among(sb_slice_of(name), NEEDLESS_SECTIONS);
}

/* The size once expanded. */
static uint64_t debug_size(const sb_elf *elf, bool *compressed) {
    uint64_t total = 0;
    for (size_t i = 0; i < elf->section_count; i++) {
        const sb_elf_section *section = sb_elf_section_at(elf, i);
        char name[32] = "";
        if (section) sb_elf_section_name(elf, section, name, sizeof name);
        if (!section || !is_needed(name)) continue;
        *compressed = *compressed || (section->sh_flags & SHF_COMPRESSED) || name[1] == 'z';
        total += SB_MIN(sb_section_size(elf, section), UINT64_C(1) << 40);
    }
    return total;
}

typedef struct search {
    const sb_elf *file;
    sb_debug_file shared; /* see sb_debug_file_find_shared */
    bool is_mapped, is_compressed;
    sb_unit_reader reader;
    const _Atomic int64_t *deadline;
    size_t next_unit; /* where the next pass goes on */
    unsigned units_given_up;
    bool is_finished;

    /* These are of one pass. */
    sb_region memory;
    Elf *elf;
    bool was_opened;
    bool has_answered;
} search;

static void let_pages_go(const search *state) {
    size_t size = 0;
    char *mapping = state->is_mapped ? dw.elf_rawfile(state->elf, &size) : NULL;
    if (mapping) sb_pages_drop(mapping, size);
}

static size_t end_of_pass(const sb_region *memory) {
    const size_t room = (memory->size - memory->used) / 2;
    return memory->used + SB_MIN(room, SB_MAX(PASS_SIZE, memory->used / 4));
}

static void read_units(search *state, Dwarf *dwarf) {
    size_t enough = 0;
    Dwarf_CU *unit = NULL;
    Dwarf_Die root;
    for (size_t index = 0; dw.dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0;
         index++) {
        if (index % UNITS_RESIDENT == 0) let_pages_go(state);
        if (index < state->next_unit) continue;
        if (sb_clock_now() >= *state->deadline) break;
        /* Only now, since skipping units takes memory too. */
        if (enough == 0) enough = end_of_pass(&state->memory);
        const bool answered = root.addr && sb_dwarf_find_lines(&state->reader, &root);
        state->next_unit++;
        if (!answered) continue;
        state->has_answered = true;
        if (state->memory.used > enough) return;
        let_pages_go(state);
    }
    state->is_finished = true;
}

/* libdw would read and expand these when it opens a file. They can be a quarter of all. */
static void hide_needless_sections(const sb_elf *file, Elf *elf) {
    for (size_t i = 0; i < file->section_count; i++) {
        char name[32];
        GElf_Shdr header;
        Elf_Scn *section = dw.elf_getscn(elf, i);
        sb_elf_section_name(file, &file->sections[i], name, sizeof name);
        if (!sb_slice_is_among(sb_slice_of(name), NEEDLESS_SECTIONS) ||
            !dw.gelf_getshdr(section, &header))
            continue;
        header.sh_type = SHT_NOBITS;
        header.sh_flags = 0;
        dw.gelf_update_shdr(section, &header);
    }
}

static Dwarf *open_dwarf(search *state, Elf *elf, bool is_compressed) {
    if (elf && is_compressed) sb_expand_zstd_sections(&dw, elf, &state->memory);
    Dwarf *dwarf = elf ? dw.dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    /* libdw's own handler would end the process. */
    if (dwarf) dw.dwarf_new_oom_handler(dwarf, sb_allocation_guard_escape);
    return dwarf;
}

/* As libdw has read and expanded it. `name` is what follows ".debug_" or ".zdebug_". */
static Elf_Data contents_of(const search *state, const char *name) {
    const sb_elf_section *section = NULL;
    for (int z = 0; !section && z < 2; z++) {
        char whole[32];
        sb_format(whole, sizeof whole, ".%sdebug_%s", z ? "z" : "", name);
        section = sb_elf_section_named(state->file, whole);
    }
    const size_t index = section ? (size_t)(section - state->file->sections) : 0;
    const Elf_Data *data = section ? dw.elf_getdata(dw.elf_getscn(state->elf, index), NULL) : NULL;
    return data && data->d_buf ? *data : (Elf_Data){0};
}

static void run_pass(void *context) {
    search *state = context;
    state->elf =
        dw.elf_begin(state->file->file, state->is_mapped ? ELF_C_READ_MMAP : ELF_C_READ, NULL);
    if (state->elf && !state->is_mapped) hide_needless_sections(state->file, state->elf);
    Dwarf *dwarf = open_dwarf(state, state->elf, state->is_compressed);
    Dwarf *shared =
        dwarf && state->shared.elf.sections
            ? open_dwarf(state, dw.elf_begin(state->shared.elf.file, ELF_C_READ, NULL), true)
            : NULL;
    if (shared) dw.dwarf_setalt(dwarf, shared);
    state->was_opened = dwarf != NULL;
    state->is_finished = !dwarf;
    if (!dwarf) return;
    sb_split *split = &state->reader.split;
    state->reader.line_tables = contents_of(state, "line");
    split->addresses = contents_of(state, "addr");
    split->ranges = contents_of(state, "ranges");
    split->package_index = split->package_strings = (Elf_Data){0};
    read_units(state, dwarf);
    dw.dwarf_end(dwarf);
}

static void end_elf(void *elf) {
    dw.elf_end(elf);
}

static void report_budget(const sb_module *module, const char *how_many) {
    static bool warned;
    sb_log(warned ? SB_LOG_DEBUG : SB_LOG_WARN,
           "%s %s: its debug information takes more than STACKBEAT_SYMBOL_MEMORY", how_many,
           sb_module_path(module));
    warned = true;
}

/* For the unit in which a pass was abandoned. */
static void drop_unfinished(sb_unit_reader *reader) {
    const sb_batch *batch = reader->batch;
    for (sb_query *query = batch->queries; query < batch->queries + batch->count; query++) {
        if (query->is_in_unit) query->frame_count = 0;
        query->is_in_unit = false;
    }
    reader->scope_wishes.size = 0;
    sb_debug_file_close(&reader->split.single);
}

/* Returns whether another pass is worth making. */
static bool make_pass(const sb_module *module, search *state, size_t memory_limit) {
    if (!sb_region_open(&state->memory, memory_limit)) {
        sb_count_shortage("some frames have no lines");
        return false;
    }
    state->elf = NULL;
    state->was_opened = state->has_answered = false;
    const bool fitted = sb_allocation_guard_run(&state->memory, run_pass, state);
    if (state->elf) sb_allocation_guard_run(&state->memory, end_elf, state->elf);
    sb_region_close(&state->memory);
    if (fitted && !state->was_opened)
        sb_log(SB_LOG_INFO, "no lines for %s: libdw cannot read it", sb_module_path(module));
    if (fitted) return !state->is_finished;

    drop_unfinished(&state->reader);
    if (state->has_answered) return true;
    report_budget(module, state->was_opened ? "lines are missing for" : "no lines for");
    state->next_unit++; /* even a fresh pass has no room for this one */
    return state->was_opened && ++state->units_given_up < MOST_UNITS_GIVEN_UP;
}

void sb_dwarf_lookup(const sb_dwarf_source *source, const sb_lookup_options *options,
                     sb_batch *batch) {
    search state = {.file = source->elf,
                    .reader = {.dw = &dw, .batch = batch},
                    .deadline = options->lines_until};
    state.reader.split =
        (sb_split){&dw, source, options->debug_directories, .memory = &state.memory};
    size_t memory_limit = options->memory_limit;
    const uint64_t size = debug_size(source->elf, &state.is_compressed);
    state.is_mapped = source->may_map && !state.is_compressed;
    if (!state.is_mapped && size > memory_limit) {
        report_budget(source->module, "no lines for");
        return;
    }
    if (sb_dwarf_prepare() != NULL) return;
    sb_debug_file_find_shared(source->module, source->elf, source->path, options, &state.shared);
    memory_limit = (size_t)SB_MIN(SB_MIN(memory_limit, LARGEST_REGION), RESERVED_AT_MOST);
    while (make_pass(source->module, &state, memory_limit)) continue;
    sb_debug_file_close(&state.shared);
    sb_split_close_files(&state.reader.split);
    sb_buffer_free(&state.reader.scope_wishes);
}
