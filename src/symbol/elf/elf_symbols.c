#include "symbol/elf/elf_symbols.h"

#include "arch/arch.h"
#include "base/alloc.h"

#include <string.h>

#define LONGEST_NAME (4 * SB_KIB)
/* Where instructions are aligned like stubs, one may have a landing pad and a signature check. */
#define LONGEST_STUB (SB_STUB_ALIGNMENT == 4 ? 24 : SB_STUB_SIZE)

typedef ElfW(Sym) symbol;
typedef ElfW(Rela) relocation;

typedef struct search {
    const sb_elf *elf;
    const sb_elf_section *strings;
    sb_batch *batch;
    symbol *best;    /* for each query */
    symbol *nearest; /* for each, the last to begin after the query before it; may be NULL */
    const sb_elf_section *descriptors; /* or NULL */
    uintptr_t *descriptor_words;
} search;

static void read_name(const sb_elf *elf, const sb_elf_section *strings, const symbol *found,
                      char *out, size_t capacity) {
    sb_elf_string(elf, strings, found->st_name, out, capacity);
    out[strcspn(out, "@")] = '\0'; /* the symbol's version */
}

/* Of several names for one function the lowest ranks best: malloc before __libc_malloc and cfree.
 */
static size_t rank(const search *state, const symbol *candidate) {
    char name[128];
    read_name(state->elf, state->strings, candidate, name, sizeof name);
    const bool local = ELF64_ST_BIND(candidate->st_info) == STB_LOCAL;
    return (strspn(name, "_") * 2 + local) * sizeof name + strlen(name);
}

static bool is_function(const symbol *candidate) {
    const unsigned type = ELF64_ST_TYPE(candidate->st_info);
    return (type == STT_FUNC || type == STT_GNU_IFUNC) && candidate->st_shndx != SHN_UNDEF &&
           candidate->st_name != 0;
}

/* Assembly often leaves the size out; such a symbol counts if an unwind entry starts at it. */
static bool covers(const symbol *candidate, const sb_query *query) {
    if (candidate->st_size == 0) return query->function_start == candidate->st_value;
    return query->address - candidate->st_value < candidate->st_size;
}

/* nasm gives its functions no type either. Its labels within them have a dot, and mapping symbols
 * such as $x a dollar. */
static bool is_label(const search *state, const symbol *candidate) {
    if (ELF64_ST_TYPE(candidate->st_info) != STT_NOTYPE ||
        candidate->st_shndx >= state->elf->section_count ||
        !(state->elf->sections[candidate->st_shndx].sh_flags & SHF_EXECINSTR))
        return false;
    char name[128];
    read_name(state->elf, state->strings, candidate, name, sizeof name);
    return name[0] && !strpbrk(name, ".$");
}

static void note_nearest(const search *state, const symbol *candidate, const sb_query *first) {
    symbol *nearest = &state->nearest[first - state->batch->queries];
    if (nearest->st_name && candidate->st_value < nearest->st_value) return;
    if (!is_function(candidate) && !is_label(state, candidate)) return;
    if (!nearest->st_name || candidate->st_value > nearest->st_value || candidate->st_size > 0 ||
        (nearest->st_size == 0 && rank(state, candidate) < rank(state, nearest)))
        *nearest = *candidate;
}

/* Unless the section ends first, or the unwind table knows of a function in between. */
static bool reaches(const sb_elf *elf, const symbol *nearest, const sb_query *query) {
    if (!nearest || nearest->st_size > 0 || nearest->st_shndx >= elf->section_count) return false;
    const sb_elf_section *section = &elf->sections[nearest->st_shndx];
    return query->address - section->sh_addr < section->sh_size &&
           query->function_start <= nearest->st_value;
}

/* Where functions are called by descriptor, that is what their symbols stand for. */
static void read_descriptors(search *state) {
    const sb_elf_section *section = sb_elf_section_named(state->elf, ".opd");
    const size_t size = section ? (size_t)section->sh_size : 0;
    state->descriptor_words = size > 0 ? sb_alloc(1, size) : NULL;
    if (state->descriptor_words &&
        sb_elf_read(state->elf, section, 0, state->descriptor_words, size))
        state->descriptors = section;
}

static uintptr_t code_of(const search *state, uintptr_t value) {
    const sb_elf_section *section = state->descriptors;
    const uint64_t index = section ? (value - section->sh_addr) / sizeof value : 0;
    return section && index < section->sh_size / sizeof value ? state->descriptor_words[index]
                                                              : sb_code_address(value);
}

static void consider(void *context, const void *entry) {
    const search *state = context;
    symbol plain = *(const symbol *)entry;
    const symbol *candidate = &plain;
    const bool is_typed = is_function(candidate);
    if (!is_typed && ELF64_ST_TYPE(candidate->st_info) != STT_NOTYPE) return;
    plain.st_value = code_of(state, plain.st_value);
    const sb_query *end = state->batch->queries + state->batch->count;
    const sb_query *query = sb_batch_seek(state->batch, candidate->st_value);
    if (state->nearest && query < end) note_nearest(state, candidate, query);
    for (; query < end && covers(candidate, query) && (is_typed || is_label(state, candidate));
         query++) {
        symbol *best = &state->best[query - state->batch->queries];
        if (query->symbol) continue;
        if (best->st_name == 0 || candidate->st_value > best->st_value ||
            (candidate->st_value == best->st_value && rank(state, candidate) < rank(state, best)))
            *best = *candidate;
    }
}

void sb_elf_name_functions(const sb_elf *elf, uint32_t table_type, bool is_complete,
                           sb_batch *batch) {
    const sb_elf_section *table = sb_elf_section_of_type(elf, table_type);
    if (!table) return;
    search state = {elf, sb_elf_section_at(elf, table->sh_link), batch,
                    .best = sb_alloc(2 * batch->count, sizeof *state.best)};
    if (!state.best) {
        batch->dictionary->failed = true;
        return;
    }
    if (is_complete) state.nearest = state.best + batch->count;
    if (SB_CALLS_BY_DESCRIPTOR) read_descriptors(&state);
    sb_elf_for_each(elf, table, sizeof(symbol), consider, &state);
    sb_free(state.descriptor_words);
    const symbol *nearest = NULL;
    for (size_t i = 0; i < batch->count; i++) {
        if (is_complete && state.nearest[i].st_name) nearest = &state.nearest[i];
        if (batch->queries[i].symbol) continue;
        if (state.best[i].st_name == 0 && reaches(elf, nearest, &batch->queries[i]))
            state.best[i] = *nearest;
        if (state.best[i].st_name == 0) continue;
        char name[LONGEST_NAME];
        read_name(elf, state.strings, &state.best[i], name, sizeof name);
        batch->queries[i].symbol = sb_profile_add_string(batch->dictionary, sb_slice_of(name));
    }
    sb_free(state.best);
}

typedef struct stub_target {
    uint64_t slot;
    size_t entry_size;
    relocation filler;
    symbol target;
} stub_target;

static void match_relocation(void *context, const void *entry) {
    stub_target *stub = context;
    const ElfW(Rel) *candidate = entry;
    if (candidate->r_offset == stub->slot) memcpy(&stub->filler, entry, stub->entry_size);
}

static void find_filler(const sb_elf *elf, stub_target *stub) {
    /* The stubs' own relocations come last, and are far fewer than the rest. */
    for (size_t i = elf->section_count; i-- > 0 && stub->filler.r_offset == 0;) {
        const uint32_t type = elf->sections[i].sh_type;
        stub->entry_size = type == SHT_RELA ? sizeof(relocation) : sizeof(ElfW(Rel));
        if (type == SHT_RELA || type == SHT_REL)
            sb_elf_for_each(elf, sb_elf_section_at(elf, i), stub->entry_size, match_relocation,
                            stub);
    }
    /* An entry with no addend leaves it in the slot. */
    for (size_t i = 0; stub->entry_size != sizeof(relocation) && i < elf->section_count; i++)
        if (elf->sections[i].sh_flags & SHF_WRITE)
            sb_elf_read(elf, sb_elf_section_at(elf, i), stub->slot - elf->sections[i].sh_addr,
                        &stub->filler.r_addend, sizeof stub->filler.r_addend);
}

/* A call within the library to a function chosen at load time names the chooser's address. */
static void match_chooser(void *context, const void *entry) {
    stub_target *stub = context;
    const symbol *candidate = entry;
    if (is_function(candidate) && candidate->st_value == (uintptr_t)stub->filler.r_addend &&
        (stub->target.st_name == 0 || ELF64_ST_BIND(candidate->st_info) == STB_GLOBAL))
        stub->target = *candidate;
}

static uint32_t name_stub(const sb_elf *elf, uint64_t slot, sb_profile *dictionary) {
    const sb_elf_section *symbols = sb_elf_section_of_type(elf, SHT_DYNSYM);
    stub_target stub = {.slot = slot};
    find_filler(elf, &stub);
    if (!symbols || stub.filler.r_offset == 0) return 0;
    const uint64_t index = (uint64_t)stub.filler.r_info >> (sizeof(void *) == 8 ? 32 : 8);
    if (index != 0)
        sb_elf_read(elf, symbols, index * sizeof(symbol), &stub.target, sizeof stub.target);
    else
        sb_elf_for_each(elf, symbols, sizeof(symbol), match_chooser, &stub);

    char target[LONGEST_NAME];
    char name[LONGEST_NAME];
    read_name(elf, sb_elf_section_at(elf, symbols->sh_link), &stub.target, target, sizeof target);
    sb_format(name, sizeof name, "%s@plt", target);
    return target[0] ? sb_profile_add_string(dictionary, sb_slice_of(name)) : 0;
}

static uint64_t slot_of_stub(const sb_elf *elf, const sb_elf_section *section, uint64_t offset) {
    uint8_t code[SB_STUB_SIZE + 4];
    const size_t length = sb_elf_read(elf, section, offset, code, sizeof code);
    const uint64_t slot = sb_arch_stub_slot(code, length, section->sh_addr + offset);
    if (!(slot & SB_SLOT_FROM_GOT)) return slot;
    const sb_elf_section *table = sb_elf_section_named(elf, ".got.plt");
    if (!table) table = sb_elf_section_named(elf, ".got");
    return table ? (uint32_t)(table->sh_addr + slot) : 0;
}

/* Stubs differ in size, and not every linker records it: take the nearest that begins in reach. */
static uint64_t slot_of_stub_around(const sb_elf *elf, const sb_elf_section *section,
                                    uint64_t offset) {
    const uint64_t step = SB_STUB_ALIGNMENT;
    uint64_t slot = 0;
    for (uint64_t back = offset % step; !slot && back < LONGEST_STUB && back <= offset;
         back += step)
        slot = slot_of_stub(elf, section, offset - back);
    return slot;
}

static void name_stubs_in(const sb_elf *elf, const sb_elf_section *section, sb_batch *batch) {
    const sb_query *end = batch->queries + batch->count;
    for (sb_query *query = sb_batch_seek(batch, section->sh_addr);
         query < end && query->address - section->sh_addr < section->sh_size; query++) {
        const uint64_t slot = slot_of_stub_around(elf, section, query->address - section->sh_addr);
        if (slot && !query->symbol) query->symbol = name_stub(elf, slot, batch->dictionary);
    }
}

void sb_elf_name_stubs(const sb_elf *elf, sb_batch *batch) {
    for (size_t i = 0; i < elf->section_count; i++) {
        const sb_elf_section *section = sb_elf_section_at(elf, i);
        if (!section || !(section->sh_flags & SHF_EXECINSTR)) continue;
        char name[sizeof ".plt"];
        sb_elf_section_name(elf, section, name, sizeof name); /* .plt.sec, .plt.got, .iplt */
        if (strcmp(name, ".plt") == 0 || strcmp(name, ".ipl") == 0)
            name_stubs_in(elf, section, batch);
    }
}
