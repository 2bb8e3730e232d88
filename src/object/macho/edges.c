/* Compilers mix prologues with other work, and leave the frame out on paths that need none. So the
 * code is followed from the pc until it gives away the state of the frame: by returning, by setting
 * the frame pointer, or by a call, which needs a whole frame. */
#include "object/macho/edges.h"

#include "object/macho/cpu.h"
#include "os/memory.h"

#include <string.h>

#define LONGEST_PATH 256
#define LONGEST_PROLOGUE 64
#define LARGEST_MOVE (1 << 28)
#define UNTOUCHED INT32_MIN
#define TO_BE_SAVED (INT32_MIN + 1)

typedef enum finding { GOES_ON, UNCLEAR, IN_BODY, LEAVES, SETS_FP } finding;

typedef struct window {
    uintptr_t start;
    uint8_t bytes[256];
} window;

typedef struct function {
    const sb_eh_entry *entry;
    sb_row_origin origin;
    bool is_from_fp, is_from_sp; /* by its row at the pc */
} function;

typedef struct path {
    uintptr_t pc;
    bool takes_branches; /* the conditional ones that lead forward */
    int32_t moved;       /* how far the sp has risen */
    /* Where each is loaded from, above the first sp; or one of the two marks. */
    int32_t fp_slot, lr_slot;
} path;

static sb_effect decode(window *code, uintptr_t pc) {
    const uintptr_t first = pc - SB_DECODE_BEFORE;
    if (first - code->start > sizeof code->bytes - SB_DECODE_BEFORE - SB_DECODE_AFTER) {
        code->start = first;
        memset(code->bytes, 0, sizeof code->bytes);
        if (sb_memory_copy(code->bytes, first, sizeof code->bytes) <= SB_DECODE_BEFORE) {
            code->start = 0;
            return (sb_effect){.flow = SB_FLOW_END};
        }
    }
    return sb_compact_decode(code->bytes + (pc - code->start), pc);
}

static bool is_loaded(int32_t slot) {
    return slot != UNTOUCHED && slot != TO_BE_SAVED;
}

static bool is_sane(int32_t amount) {
    return amount > -LARGEST_MOVE && amount < LARGEST_MOVE;
}

static bool holds(const function *own, uintptr_t pc) {
    return pc >= own->entry->function_start && pc < own->entry->function_end;
}

static void follow_transfer(const path *now, sb_transfer transfer, int32_t *slot) {
    if (transfer.how == SB_SAVED && *slot == UNTOUCHED) *slot = TO_BE_SAVED;
    if (transfer.how == SB_LOADED && *slot != TO_BE_SAVED) *slot = now->moved + transfer.at;
}

/* An FDE follows each step of a prologue that pushes. One that stores the link register may be
 * described only once it is over. */
static bool may_describe_late(const function *own) {
    return SB_HAS_LINK_REGISTER && own->origin == SB_ROW_FDE;
}

static finding follow(const function *own, path *now, const sb_effect *effect) {
    if (!is_sane(effect->amount) || !is_sane(now->moved) || !is_sane(effect->fp.at)) return UNCLEAR;
    follow_transfer(now, effect->fp, &now->fp_slot);
    follow_transfer(now, effect->lr, &now->lr_slot);
    /* In a function that is unwound from the sp, the fp is just a register. */
    const bool sets_fp =
        effect->move == SB_MOVE_FP_FROM_SP && (!own->is_from_sp || may_describe_late(own));
    if (effect->move == SB_MOVE_SP || sets_fp) now->moved += effect->amount;
    if (sets_fp) return is_loaded(now->fp_slot) ? UNCLEAR : SETS_FP;
    if (effect->flow == SB_FLOW_CALL || effect->move == SB_MOVE_SP_FROM_FP ||
        effect->move == SB_MOVE_SP_FREELY || (own->is_from_fp && is_loaded(now->fp_slot)))
        return IN_BODY;
    if (effect->flow == SB_FLOW_RETURN) return LEAVES;
    if (effect->flow == SB_FLOW_INDIRECT || effect->flow == SB_FLOW_END) return UNCLEAR;
    const bool jumps =
        effect->flow == SB_FLOW_JUMP ||
        (effect->flow == SB_FLOW_BRANCH && now->takes_branches && effect->distance > 0);
    now->pc += jumps ? (uintptr_t)(intptr_t)effect->distance : effect->length;
    /* A tail call can be followed like any jump, except into a frame of another size. */
    const bool is_tail_call = jumps && own->is_from_sp && !holds(own, now->pc);
    return is_tail_call && now->moved >= 0 ? LEAVES : GOES_ON;
}

static finding follow_path(const function *own, uintptr_t pc, bool takes_branches, path *out) {
    window code = {0};
    finding result = GOES_ON;
    *out = (path){pc, takes_branches, 0, UNTOUCHED, UNTOUCHED};
    for (int i = 0; i < LONGEST_PATH && result == GOES_ON; i++) {
        const sb_effect effect = decode(&code, out->pc);
        result = follow(own, out, &effect);
    }
    return result == GOES_ON ? UNCLEAR : result;
}

/* Hand-written code need not put the saved fp at the top of its frame. */
static int32_t frame_above_fp(const function *own, uintptr_t pc) {
    sb_cfi_row row;
    if (own->origin != SB_ROW_FDE) return SB_FRAME_RECORD_SIZE;
    for (uintptr_t at = pc; at < pc + LONGEST_PROLOGUE && holds(own, at); at += sizeof(uint32_t))
        if (sb_cfi_row_at(own->entry, at, &row) && row.how[SB_REG_FP] == SB_CFI_AT_OFFSET &&
            is_sane(row.operand[SB_REG_FP]))
            return -row.operand[SB_REG_FP];
    return SB_FRAME_RECORD_SIZE;
}

/* Takes the row at the end of a path through a prologue, and undoes the path. */
static bool undo_prologue(const function *own, const path *end, sb_cfi_row *row) {
    const bool builds =
        end->moved < 0 || end->fp_slot == TO_BE_SAVED || end->lr_slot == TO_BE_SAVED;
    if (!builds || !own->is_from_sp || !holds(own, end->pc)) return false;
    if (own->origin == SB_ROW_COMPACT)
        *row = sb_row_from_sp(row->frame_offset);
    else if (!may_describe_late(own) || !sb_cfi_row_at(own->entry, end->pc, row))
        return false;
    if (row->frame_is_expression || row->frame_register != SB_REG_SP || !is_sane(row->frame_offset))
        return false;
    row->frame_offset += end->moved;
    if (end->fp_slot == TO_BE_SAVED) row->how[SB_REG_FP] = SB_CFI_SAME;
    if (end->lr_slot == TO_BE_SAVED) row->how[SB_REG_LR] = SB_CFI_SAME;
    return true;
}

static bool row_after(const function *own, finding result, const path *end, sb_cfi_row *row) {
    if (result == SETS_FP) {
        *row = sb_row_from_sp(end->moved + frame_above_fp(own, end->pc));
    } else if (result == LEAVES) {
        *row = sb_row_from_sp(end->moved + SB_RETURN_BELOW_FRAME);
        if (is_loaded(end->fp_slot)) sb_row_save(row, SB_REG_FP, end->fp_slot - row->frame_offset);
        if (is_loaded(end->lr_slot)) sb_row_save(row, SB_REG_LR, end->lr_slot - row->frame_offset);
    } else if (result == IN_BODY && own->origin == SB_ROW_NONE) {
        *row = sb_row_from_fp();
    } else if (!undo_prologue(own, end, row)) {
        return false;
    }
    return row->frame_offset >= SB_RETURN_BELOW_FRAME;
}

bool sb_edge_row(uintptr_t pc, sb_row_origin origin, const sb_eh_entry *entry, sb_cfi_row *row) {
    sb_cfi_row better = origin == SB_ROW_NONE ? (sb_cfi_row){0} : *row;
    if (better.frame_is_expression || better.how[entry->return_register] == SB_CFI_UNDEFINED)
        return false;
    const function own = {entry, origin, better.frame_register == SB_REG_FP,
                          better.frame_register == SB_REG_SP};
    path end;
    finding result = follow_path(&own, pc, false, &end);
    /* The other way may lead out of a loop, or past a switch. */
    if (result == UNCLEAR) result = follow_path(&own, pc, true, &end);
    if (!row_after(&own, result, &end, &better)) return false;
    *row = better;
    return true;
}
