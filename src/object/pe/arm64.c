/* The unwind tables of an arm64 image. Each code stands for one instruction of a prologue, last
 * first, or of an epilogue. A function of the usual shape has only a packed word, which implies its
 * codes. Of the saved registers only the frame pointer and the link register matter here. */
#include "arch/fixed_width.h"
#include "object/pe/function_table.h"

#define INSTRUCTION_SIZE 4
#define WORD 8
#define MOST_STEPS 64
#define LARGEST_FRAME (INT32_MAX / 2)
#define FIRST_SAVED 19

/* What undoing one instruction takes: loading up to two registers, and then freeing some stack. */
typedef struct step {
    uint8_t first, second; /* 0 for none that matters */
    bool sets_fp;          /* to `at` above the sp */
    uint32_t at, freed;
} step;

typedef struct sequence {
    step steps[MOST_STEPS];
    uint32_t count;
    uint32_t own; /* those that stand for instructions here; the rest belong to an earlier part */
} sequence;

typedef struct function {
    uint32_t start;
    uint32_t facts; /* packed, or where the full ones are */
    uint32_t header, length;
} function;

enum { FULL = 0, PACKED_PART = 2 };

static bool find(const sb_unwind_tables *tables, uintptr_t address, function *out) {
    *out = (function){0};
    if (!sb_pe_entry_before(tables, address, out, offsetof(function, header))) return false;
    const bool is_full = (out->facts & 3) == FULL;
    if (is_full) sb_pe_copy(tables, out->facts, &out->header, sizeof out->header);
    out->length = is_full ? sb_bits(out->header, 0, 18) : sb_bits(out->facts, 2, 11);
    return (address - tables->base - out->start) / INSTRUCTION_SIZE < out->length;
}

static void add(sequence *out, step next) {
    if (out->count < MOST_STEPS) out->steps[out->count++] = next;
}

static void free_locals(sequence *out, uint32_t size, bool is_chained, bool is_epilogue) {
    enum { LARGEST_PUSH = 512, LARGEST_SUBTRACTION = 4080 };
    const uint32_t pushed = is_chained && size <= LARGEST_PUSH ? size : 0;
    if (is_chained && !is_epilogue) add(out, (step){.sets_fp = true});
    if (is_chained) add(out, (step){SB_REG_FP, SB_REG_LR, .freed = pushed});
    if (size > LARGEST_SUBTRACTION) add(out, (step){.freed = size - LARGEST_SUBTRACTION});
    if (size > pushed) add(out, (step){.freed = SB_MIN(size, LARGEST_SUBTRACTION)});
}

/* The prologue signs, saves whole numbers, floats and arguments, and then makes room for locals.
 * Whichever save comes first reserves the room for all. */
static void unpack(uint32_t facts, bool is_epilogue, sequence *out) {
    enum { SAVES_LINK = 1, SIGNS = 2, ARGUMENT_PAIRS = 4 };
    const uint32_t floats = sb_bits(facts, 13, 3) ? sb_bits(facts, 13, 3) + 1 : 0;
    const uint32_t kind = sb_bits(facts, 21, 2);
    const uint32_t numbers = sb_bits(facts, 16, 4) + (kind == SAVES_LINK);
    const uint32_t homes = sb_bits(facts, 20, 1) ? ARGUMENT_PAIRS : 0;
    const uint32_t saved = (uint32_t)sb_align_up((size_t)WORD * (numbers + floats + 2 * homes), 16);
    *out = (sequence){0};
    free_locals(out, 16 * sb_bits(facts, 23, 9) - saved, kind >= SIGNS, is_epilogue);
    const uint32_t before = out->count;
    for (uint32_t i = (floats + 1) / 2 + (is_epilogue ? 0 : homes); i > 0; i--) add(out, (step){0});
    if (kind == SAVES_LINK) add(out, (step){SB_REG_LR, .at = WORD * (numbers - 1)});
    for (uint32_t i = (numbers + 1) / 2 - (kind == SAVES_LINK); i > 0; i--) add(out, (step){0});
    /* No one instruction reserves room and saves the link register with another. */
    if (saved > 0 && (out->count == before || (kind == SAVES_LINK && numbers == 2)))
        add(out, (step){0});
    if (saved > 0) out->steps[out->count - 1].freed = saved;
    if (kind == SIGNS) add(out, (step){0});
    out->own = out->count;
}

static step decode_pair_of_bytes(uint32_t code) {
    const uint8_t number = (uint8_t)(FIRST_SAVED + sb_bits(code, 6, 4));
    const uint32_t at = WORD * sb_bits(code, 0, 6);
    const uint32_t short_push = WORD * (sb_bits(code, 0, 5) + 1);
    if (code < 0xC800) return (step){.freed = 16 * sb_bits(code, 0, 11)};
    if (code < 0xCC00) return (step){number, (uint8_t)(number + 1), .at = at};
    if (code < 0xD000) return (step){number, (uint8_t)(number + 1), .freed = at + WORD};
    if (code < 0xD400) return (step){number, .at = at};
    if (code < 0xD600)
        return (step){(uint8_t)(FIRST_SAVED + sb_bits(code, 5, 4)), .freed = short_push};
    if (code < 0xD800)
        return (step){(uint8_t)(FIRST_SAVED + 2 * sb_bits(code, 6, 3)), SB_REG_LR, .at = at};
    /* The rest save floats. */
    return (step){.freed = code >= 0xDE00 ? short_push : code >> 9 == 0xDA >> 1 ? at + WORD : 0};
}

static step decode_any_save(uint32_t which, uint32_t where) {
    const bool is_pair = which & 0x40;
    const uint8_t number = where >> 6 == 0 ? (uint8_t)sb_bits(which, 0, 5) : 0;
    step save = {number, is_pair && number ? (uint8_t)(number + 1) : 0, .at = 0};
    if (which & 0x20)
        save.freed = 16 * (sb_bits(where, 0, 6) + 1);
    else
        save.at = (is_pair ? 16 : WORD) * sb_bits(where, 0, 6);
    return save;
}

/* Returns the code's length, or 0 for one that depends on the size of vectors, or is the kernel's.
 */
static size_t decode(const uint8_t *code, sequence *out) {
    enum { VECTORS = 0xDF, LARGE = 0xE0, SET_FP = 0xE1, ADD_FP = 0xE2, NOP = 0xE3, NEXT = 0xE6 };
    enum { ANY = 0xE7, NOT_A_CALL = 0xEC, SIGN = 0xFC };
    const uint32_t low = WORD * sb_bits(code[0], 0, 6);
    const uint32_t pair = (uint32_t)code[0] << 8 | code[1];
    switch (code[0]) {
    case LARGE:
        add(out,
            (step){.freed = 16 * (sb_bits(pair, 0, 8) << 16 | (uint32_t)code[2] << 8 | code[3])});
        return 4;
    case SET_FP: add(out, (step){.sets_fp = true}); return 1;
    case ADD_FP: add(out, (step){.sets_fp = true, .at = WORD * (uint32_t)code[1]}); return 2;
    case ANY: add(out, decode_any_save(code[1], code[2])); return 3;
    case NOP:
    case NEXT:
    case SIGN: add(out, (step){0}); return 1;
    case NOT_A_CALL: return 1;
    default: break;
    }
    if (code[0] >= VECTORS) return 0;
    add(out, code[0] >= 0xC0   ? decode_pair_of_bytes(pair)
             : code[0] >= 0x80 ? (step){SB_REG_FP, SB_REG_LR, .freed = low + WORD}
             : code[0] >= 0x40 ? (step){SB_REG_FP, SB_REG_LR, .at = low}
                               : (step){.freed = code[0] >= 0x20 ? low - WORD * 0x20 : 2 * low});
    return code[0] >= 0xC0 ? 2 : 1;
}

static bool read_codes(const sb_unwind_tables *tables, uint32_t from, uint32_t end, sequence *out) {
    enum { END = 0xE4, END_OF_PART = 0xE5 };
    uint8_t codes[2 * MOST_STEPS + 3] = {0};
    const size_t size =
        from < end ? sb_pe_copy(tables, from, codes, SB_MIN(end - from, 2 * MOST_STEPS)) : 0;
    *out = (sequence){.own = MOST_STEPS};
    for (size_t at = 0, length = 1; at < size && length > 0 && out->count < MOST_STEPS;
         at += length) {
        if (codes[at] == END || codes[at] == END_OF_PART) out->own = SB_MIN(out->own, out->count);
        if (codes[at] == END) return true;
        length = codes[at] == END_OF_PART ? 1 : decode(codes + at, out);
    }
    return false;
}

/* The epilogue that begins last before `place`; its start is 0 if the function ends with it. */
typedef struct layout {
    uint32_t codes, end;
    bool has_epilogue;
    uint32_t epilogue_start, epilogue_codes;
} layout;

static layout read_layout(const sb_unwind_tables *tables, const function *part, uint32_t place) {
    uint32_t scopes = part->facts + sizeof part->header;
    uint32_t count = sb_bits(part->header, 22, 5);
    uint32_t words = sb_bits(part->header, 27, 5);
    uint32_t word = 0;
    if (count == 0 && words == 0) {
        scopes += (uint32_t)sb_pe_copy(tables, scopes, &word, sizeof word);
        count = sb_bits(word, 0, 16);
        words = sb_bits(word, 16, 8);
    }
    const bool ends_with_only_one = sb_bits(part->header, 21, 1);
    const uint32_t codes = scopes + (ends_with_only_one ? 0 : 4 * count);
    layout found = {codes, codes + 4 * words, ends_with_only_one, 0, codes + count};
    for (uint32_t at = scopes; at < codes; at += sizeof word) {
        if (!sb_pe_copy(tables, at, &word, sizeof word) || sb_bits(word, 0, 18) > place) break;
        found = (layout){codes, found.end, true, sb_bits(word, 0, 18), codes + (word >> 22)};
    }
    return found;
}

/* The steps that undo the frame at the instruction numbered `place`, after `skipped` of them. */
static bool find_steps(const sb_unwind_tables *tables, const function *part, uint32_t place,
                       sequence *out, uint32_t *skipped) {
    const uint32_t kind = part->facts & 3;
    const layout full = kind == FULL ? read_layout(tables, part, place) : (layout){0};
    if (kind != FULL) unpack(part->facts, true, out);
    if (kind == FULL ? full.has_epilogue && read_codes(tables, full.epilogue_codes, full.end, out)
                     : kind != PACKED_PART) {
        const bool is_last = kind != FULL || sb_bits(part->header, 21, 1);
        *skipped = place - (is_last ? part->length - out->own - 1 : full.epilogue_start);
        if (*skipped <= out->own) return true;
    }
    if (kind != FULL)
        unpack(part->facts, false, out);
    else if (!read_codes(tables, full.codes, full.end, out))
        return false;
    *skipped = kind != PACKED_PART && place < out->own ? out->own - place : 0;
    return true;
}

static bool make_row(const sequence *undone, uint32_t skipped, sb_cfi_row *row) {
    int64_t top = 0;
    int64_t base = 0;
    *row = (sb_cfi_row){.frame_register = SB_REG_SP};
    for (const step *at = undone->steps + skipped; at < undone->steps + undone->count; at++) {
        if (at->sets_fp) {
            row->frame_register = SB_REG_FP;
            base = top + at->at;
        }
        const uint8_t loaded[] = {at->first, at->second};
        for (size_t i = 0; i < SB_COUNT_OF(loaded); i++) {
            if (loaded[i] != SB_REG_FP && loaded[i] != SB_REG_LR) continue;
            row->how[loaded[i]] = SB_CFI_AT_OFFSET;
            row->operand[loaded[i]] = (int32_t)(top + at->at + (int64_t)(WORD * i));
        }
        top += at->freed;
        if (top > LARGEST_FRAME) return false;
    }
    row->frame_offset = (int32_t)(top - base);
    row->operand[SB_REG_FP] -= (int32_t)top;
    row->operand[SB_REG_LR] -= (int32_t)top;
    return true;
}

bool sb_tables_describe(const sb_unwind_tables *tables, uintptr_t address, bool interrupted,
                        sb_eh_entry *entry, sb_cfi_row *row) {
    function part;
    *entry = (sb_eh_entry){.return_register = SB_REG_LR};
    /* What is not listed is a leaf, which leaves the stack alone and calls nothing. */
    if (!find(tables, address, &part)) {
        *row = (sb_cfi_row){.frame_register = SB_REG_SP};
        return interrupted && tables->end > tables->start;
    }
    entry->function_start = tables->base + part.start;
    entry->function_end = entry->function_start + (uintptr_t)part.length * INSTRUCTION_SIZE;
    if (sb_pe_holds_root(tables, entry->function_start, entry->function_end))
        return sb_pe_describe_root(entry, row);
    sequence undone;
    uint32_t skipped = 0;
    const uint32_t place = (uint32_t)(address - entry->function_start) / INSTRUCTION_SIZE;
    return find_steps(tables, &part, place, &undone, &skipped) && make_row(&undone, skipped, row);
}

uintptr_t sb_tables_function_start(const sb_unwind_tables *tables, uintptr_t address) {
    function part;
    return find(tables, address, &part) ? tables->base + part.start : 0;
}
