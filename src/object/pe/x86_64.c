/* The unwind tables of an x64 image. They list what a function's prologue does, last step first.
 * Epilogues are not listed: they have a fixed form, and are recognised in the code. */
#include "object/pe/function_table.h"

#include <string.h>

#define WORD 8
#define LONGEST_CHAIN 32
#define MAX_SLOTS 256
#define LARGEST_FRAME (INT32_MAX / 2)

/* The tables and the instructions number registers in one way, and DWARF in another. */
static const uint8_t dwarf_number[16] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};

/* Offsets within the image. */
typedef struct function {
    uint32_t start, end, info;
} function;

typedef struct unwind_info {
    uint8_t version_and_flags;
    uint8_t prologue_size;
    uint8_t slot_count;
    uint8_t frame_register_and_offset;
    uint16_t slots[MAX_SLOTS + sizeof(function) / 2]; /* then the function that this continues */
} unwind_info;

enum { IS_ALIAS = 1, VERSION_MASK = 7, IS_CHAINED = 4 << 3 };

typedef enum operation {
    PUSH,
    ALLOCATE_LARGE,
    ALLOCATE_SMALL,
    SET_FRAME_REGISTER,
    SAVE,
    SAVE_FAR,
    EPILOGUE,
    SPARE,
    SAVE_XMM,
    SAVE_XMM_FAR,
    MACHINE_FRAME
} operation;

/* Positions count upward from the stack pointer as the prologue has left it. */
typedef struct frame {
    int64_t top;     /* how far the steps undone so far reach */
    int64_t base;    /* what SAVE counts from */
    int64_t pointer; /* where `pointer_register` points */
    uint8_t pointer_register;
    bool is_machine_frame;
    enum { UNTOUCHED, PUSHED, SAVED } how[SB_REG_COUNT];
    int64_t position[SB_REG_COUNT];
} frame;

static bool find(const sb_unwind_tables *tables, uintptr_t address, function *out) {
    return sb_pe_entry_before(tables, address, out, sizeof *out) &&
           address - tables->base < out->end;
}

/* `parent` gets no end unless this is a later part of a function. */
static bool read_info(const sb_unwind_tables *tables, const function *part, unwind_info *info,
                      function *parent) {
    *parent = (function){0};
    *info = (unwind_info){0};
    if (part->info & IS_ALIAS)
        return sb_pe_copy(tables, part->info - IS_ALIAS, parent, sizeof *parent) == sizeof *parent;
    const size_t size = sb_pe_copy(tables, part->info, info, sizeof *info);
    const unsigned version = info->version_and_flags & VERSION_MASK;
    const size_t padded_count = sb_align_up(info->slot_count, 2);
    const bool is_chained = info->version_and_flags & IS_CHAINED;
    if (is_chained) memcpy(parent, info->slots + padded_count, sizeof *parent);
    const size_t needed = is_chained ? 2 * padded_count + sizeof *parent : info->slot_count * 2UL;
    return (version == 1 || version == 2) && size >= offsetof(unwind_info, slots) + needed;
}

static void undo_push(frame *state, uint8_t number) {
    state->how[number] = PUSHED;
    state->position[number] = state->top;
    state->top += WORD;
}

static void undo(frame *state, const unwind_info *info, const uint16_t *slot) {
    const unsigned argument = slot[0] >> 12;
    const int64_t scaled = (int64_t)slot[1] * WORD;
    const int64_t wide = (int64_t)slot[2] << 16 | slot[1];
    const operation step = (operation)(slot[0] >> 8 & 15);
    switch (step) {
    case PUSH: undo_push(state, dwarf_number[argument]); break;
    case ALLOCATE_LARGE: state->top += argument ? wide : scaled; break;
    case ALLOCATE_SMALL: state->top += (int64_t)(argument + 1) * WORD; break;
    case SET_FRAME_REGISTER:
        state->base = state->top;
        state->pointer = state->top + (info->frame_register_and_offset & 0xF0);
        state->pointer_register = dwarf_number[info->frame_register_and_offset & 15];
        break;
    case SAVE:
    case SAVE_FAR:
        state->how[dwarf_number[argument]] = SAVED;
        state->position[dwarf_number[argument]] = step == SAVE ? scaled : wide;
        break;
    case MACHINE_FRAME:
        state->top += argument ? WORD : 0; /* an error code */
        state->is_machine_frame = true;
        break;
    default: break;
    }
}

/* Undoes the steps that end at or before `progress` bytes into the prologue. */
static bool undo_prologue(frame *state, const unwind_info *info, uint32_t progress) {
    static const uint8_t sizes[16] = {1, 2, 1, 1, 2, 3, 1, 3, 2, 3, 1};
    for (size_t at = 0; at < info->slot_count;) {
        const uint16_t *slot = info->slots + at;
        const unsigned step = slot[0] >> 8 & 15;
        at += sizes[step] + (step == ALLOCATE_LARGE && slot[0] >> 12 ? 1U : 0);
        if (sizes[step] == 0 || at > info->slot_count) return false;
        if (progress >= info->prologue_size || (slot[0] & 0xFFU) <= progress)
            undo(state, info, slot);
    }
    return true;
}

/* Leaves `part` as the function's first. */
static bool undo_function(const sb_unwind_tables *tables, function *part, uint32_t progress,
                          frame *state) {
    *state = (frame){.pointer_register = SB_REG_SP};
    for (int i = 0; i < LONGEST_CHAIN; i++, progress = UINT32_MAX) {
        unwind_info info;
        function parent;
        if (!read_info(tables, part, &info, &parent) || !undo_prologue(state, &info, progress))
            return false;
        if (parent.end == 0) return true;
        *part = parent;
    }
    return false;
}

/* A jump may also lead to a distant part of the same function, where its frame is still there. */
static bool has_no_frame_at(const sb_unwind_tables *tables, uint32_t offset) {
    function part;
    frame state;
    return !find(tables, tables->base + offset, &part) ||
           (undo_function(tables, &part, 0, &state) && offset == part.start && state.top == 0);
}

static bool leaves_function(const sb_unwind_tables *tables, const uint8_t *code, uint32_t offset,
                            bool has_popped) {
    enum { RETURN = 0xC3, RETURN_AND_POP = 0xC2, JUMP = 0xE9, SHORT_JUMP = 0xEB, INDIRECT = 0xFF };
    enum { BND = 0xF2, REP = 0xF3, REX_W = 0x48, THROUGH_SLOT = 0x25 };
    if (code[0] == BND || code[0] == REP) {
        code++;
        offset++;
    }
    if (code[0] == RETURN || code[0] == RETURN_AND_POP) return true;
    if (code[0] == INDIRECT) return code[1] == THROUGH_SLOT;
    /* Compilers give a tail call this needless prefix, to tell it from a switch. */
    if ((code[0] & 0xF8) == REX_W) return code[1] == INDIRECT && (code[2] >> 3 & 7) == 4;
    if (code[0] != JUMP && code[0] != SHORT_JUMP) return false;
    uint32_t distance = (uint32_t)(int8_t)code[1] + 2;
    if (code[0] == JUMP) {
        memcpy(&distance, code + 1, sizeof distance);
        distance += 5;
    }
    return has_popped || has_no_frame_at(tables, offset + distance);
}

/* An epilogue frees the frame in one instruction, until which the prologue's account holds. Then it
 * only pops, and leaves. */
static bool undo_epilogue(const sb_unwind_tables *tables, uint32_t offset, frame *state) {
    enum { POP = 0x58, REX_B = 0x41, LONGEST_POPS = 32, LONGEST_EXIT = 8 };
    uint8_t code[LONGEST_POPS + LONGEST_EXIT] = {0};
    sb_pe_copy(tables, offset, code, sizeof code);
    frame rest = {.pointer_register = SB_REG_SP};
    uint32_t at = 0;
    while (at < LONGEST_POPS) {
        const uint32_t prefix = code[at] == REX_B ? 1 : 0;
        if ((code[at + prefix] & 0xF8) != POP) break;
        undo_push(&rest, dwarf_number[8 * prefix + (code[at + prefix] & 7U)]);
        at += prefix + 1;
    }
    if (!leaves_function(tables, code + at, offset + at, at > 0)) return false;
    *state = rest;
    return true;
}

/* Some functions have no entry although they use the stack: MinGW's stack probe, which every large
 * frame calls and which pushes rcx and rax, and helpers in Microsoft's mathematics. */
static void undo_unlisted(const sb_unwind_tables *tables, uint32_t offset, frame *state) {
    enum { LONGEST = 128, RETURN = 0xC3, FUNCTION_ALIGNMENT = 16 };
    static const uint8_t probe[] = {0x51, 0x50, 0x48, 0x3D, 0x00, 0x10, 0x00, 0x00};
    static const uint8_t reserve[] = {0x48, 0x83, 0xEC, 0x10}; /* sub rsp, 16 */
    static const uint8_t leave[] = {0x48, 0x83, 0xC4, 0x10, RETURN};
    uint8_t code[LONGEST + sizeof probe + LONGEST] = {0};
    const uint8_t *here = code + LONGEST;
    sb_pe_copy(tables, offset - LONGEST, code, sizeof code);
    for (uint32_t back = 1; back <= LONGEST && *(here - back) != RETURN; back++) {
        const bool reserves = (offset - back) % FUNCTION_ALIGNMENT == 0 &&
                              memcmp(here - back, reserve, sizeof reserve) == 0;
        if (!reserves && memcmp(here - back, probe, sizeof probe) != 0) continue;
        if (!undo_epilogue(tables, offset, state)) state->top = back == 1 ? WORD : 2 * WORD;
        return;
    }
    /* One of the helpers has several ends. */
    for (const uint8_t *at = here;
         at < here + LONGEST && *at != RETURN && memcmp(at, reserve, sizeof reserve) != 0; at++)
        if (memcmp(at, leave, sizeof leave) == 0) state->top = INT64_C(2) * WORD;
}

static bool make_row(frame *state, sb_cfi_row *row) {
    undo_push(state, SB_REG_PC);
    if (state->is_machine_frame) {
        state->top += INT64_C(2) * WORD; /* the code segment and the flags */
        undo_push(state, SB_REG_SP);
    }
    if (state->top > LARGEST_FRAME) return false;
    *row = (sb_cfi_row){.frame_register = state->pointer_register,
                        .frame_offset = (int32_t)(state->top - state->pointer)};
    for (size_t number = 0; number < SB_REG_COUNT; number++) {
        if (state->how[number] == UNTOUCHED) continue;
        const int64_t position =
            state->position[number] + (state->how[number] == SAVED ? state->base : 0);
        if (position > LARGEST_FRAME) return false;
        row->how[number] = SB_CFI_AT_OFFSET;
        row->operand[number] = (int32_t)(position - state->top);
    }
    return true;
}

bool sb_tables_describe(const sb_unwind_tables *tables, uintptr_t address, bool interrupted,
                        sb_eh_entry *entry, sb_cfi_row *row) {
    const uint32_t offset = (uint32_t)(address - tables->base);
    frame state = {.pointer_register = SB_REG_SP};
    function part;
    *entry = (sb_eh_entry){.return_register = SB_REG_PC};
    /* What is not listed is a leaf, which leaves the stack alone and calls nothing. */
    if (!find(tables, address, &part)) {
        if (!interrupted || tables->end == tables->start) return false;
        undo_unlisted(tables, offset, &state);
        return make_row(&state, row);
    }

    entry->function_start = tables->base + part.start;
    entry->function_end = tables->base + part.end;
    if (sb_pe_holds_root(tables, entry->function_start, entry->function_end))
        return sb_pe_describe_root(entry, row);
    const uint32_t progress = offset - part.start + (interrupted ? 0 : 1);
    if (!(interrupted && undo_epilogue(tables, offset, &state)) &&
        !undo_function(tables, &part, progress, &state))
        return false;
    entry->is_signal_frame = state.is_machine_frame;
    return make_row(&state, row);
}

uintptr_t sb_tables_function_start(const sb_unwind_tables *tables, uintptr_t address) {
    function part;
    frame state;
    if (!find(tables, address, &part)) return 0;
    undo_function(tables, &part, 0, &state);
    return tables->base + part.start;
}
