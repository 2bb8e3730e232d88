/* On some CPUs compilers leave unwind tables out of C code, the C library included, and keep no
 * frame pointer either. There the instructions are the only record of a frame's layout. */
#include "unwind/code.h"

#define MOST_INSTRUCTIONS 4096
#define MOST_PENDING 12
#define VISITED_BITS 2048
#define FARTHEST_PROLOGUE (8 * SB_KIB)
#define LONGEST_PROLOGUE 128
#define LONGEST_INSTRUCTION 8 /* with its delay slot */

static sb_effect decode(sb_code *code, uintptr_t pc) {
    uint8_t bytes[LONGEST_INSTRUCTION];
    return sb_code_peek(code, sb_code_address(pc), bytes, sizeof bytes)
               ? sb_arch_decode(bytes, pc)
               : (sb_effect){.length = 4, .flow = SB_FLOW_END};
}

/* An address, in terms of the registers as they are at the starting point. A register's content is
 * the place that it was loaded from, or UNCHANGED. */
typedef struct place {
    enum { UNKNOWN, FROM_SP, FROM_FP, UNCHANGED } base;
    int32_t offset;
} place;

typedef struct tracked {
    place content;
    place slot; /* where this path first saved it */
    place saved;
} tracked;

typedef struct path {
    uintptr_t pc;
    place sp, fp;
    tracked caller_pc, caller_fp;
} path;

static place moved(place from, int32_t amount) {
    return (place){from.base, (int32_t)((uint32_t)from.offset + (uint32_t)amount)};
}

static void apply_transfer(tracked *value, sb_transfer transfer, place sp) {
    const place slot = moved(sp, transfer.at);
    if (transfer.how == SB_SAVED && value->slot.base == UNKNOWN) {
        value->slot = slot;
        value->saved = value->content;
    } else if (transfer.how == SB_LOADED) {
        const bool is_ours = slot.base == value->slot.base && slot.offset == value->slot.offset;
        value->content = is_ours && slot.base != UNKNOWN ? value->saved : slot;
    }
}

static void apply(path *state, const sb_effect *effect) {
    apply_transfer(&state->caller_pc, effect->lr, state->sp);
    apply_transfer(&state->caller_fp, effect->fp, state->sp);
    if (effect->fp.how == SB_LOADED) state->fp.base = UNKNOWN;
    switch (effect->move) {
    case SB_MOVE_SP: state->sp = moved(state->sp, effect->amount); break;
    case SB_MOVE_FP: state->fp = moved(state->fp, effect->amount); break;
    case SB_MOVE_SP_FROM_FP: state->sp = moved(state->fp, effect->amount); break;
    case SB_MOVE_FP_FROM_SP: state->fp = moved(state->sp, effect->amount); break;
    case SB_MOVE_SP_FREELY: state->sp.base = UNKNOWN; break;
    default: break;
    }
    if (effect->flow == SB_FLOW_CALL) state->caller_pc.content.base = UNKNOWN;
    state->pc += effect->length;
}

/* Negative if no rule can say. */
static int64_t below(place frame, place content, int64_t largest) {
    if (content.base == UNCHANGED) return 0;
    const int64_t distance = (int64_t)frame.offset - content.offset;
    const bool fits = distance > 0 && distance <= largest && distance % (int)sizeof(uintptr_t) == 0;
    return content.base == frame.base && fits ? distance : -1;
}

static sb_rule rule_of(place frame, place caller_pc, place caller_fp) {
    const int64_t return_below = below(frame, caller_pc, SB_RULE_LARGEST_RETURN_OFFSET);
    const int64_t fp_below = below(frame, caller_fp, SB_RULE_LARGEST_FP_OFFSET);
    if (frame.base == UNKNOWN || frame.offset < 0 || return_below < 0 || fp_below < 0) return 0;
    const sb_rule_kind kind = frame.base == FROM_SP ? SB_RULE_FROM_SP : SB_RULE_FROM_FP;
    return sb_rule_with_return(sb_rule_make(kind, (uint32_t)frame.offset, (uint32_t)fp_below),
                               (uint32_t)return_below);
}

typedef struct search {
    path pending[MOST_PENDING];
    size_t pending_count;
    uint8_t visited[VISITED_BITS / 8];
    unsigned budget;
} search;

static void put_off(search *state, const path *from, uintptr_t target) {
    const size_t bit = target / 2 % VISITED_BITS;
    if (state->visited[bit / 8] >> bit % 8 & 1 || state->pending_count == MOST_PENDING) return;
    state->visited[bit / 8] |= (uint8_t)(1U << bit % 8);
    state->pending[state->pending_count] = *from;
    state->pending[state->pending_count++].pc = target;
}

static sb_rule follow(sb_code *code, search *state, path now) {
    for (; state->budget > 0; state->budget--) {
        const sb_effect effect = decode(code, now.pc);
        const uintptr_t target = now.pc + (uintptr_t)(intptr_t)effect.distance;
        /* A call that does not come back has led into the next function. */
        if (effect.lr.how == SB_SAVED && now.caller_pc.content.base == UNKNOWN) break;
        apply(&now, &effect);
        /* Only an epilogue tells a jump to another function from that of a switch. */
        const bool reloaded =
            now.caller_pc.content.base == FROM_SP || now.caller_pc.content.base == FROM_FP;
        if (effect.flow == SB_FLOW_RETURN || (effect.flow == SB_FLOW_INDIRECT && reloaded))
            return rule_of(now.sp, now.caller_pc.content, now.caller_fp.content);
        /* One of its cases usually follows a switch. As after a call, another function may. */
        if (effect.flow == SB_FLOW_INDIRECT) now.caller_pc.content.base = UNKNOWN;
        if (effect.flow == SB_FLOW_JUMP || effect.flow == SB_FLOW_BRANCH)
            put_off(state, &now, target);
        if (effect.flow == SB_FLOW_JUMP || effect.flow == SB_FLOW_END) break;
    }
    return 0;
}

static path starting_at(uintptr_t pc, bool has_link) {
    return (path){.pc = pc,
                  .sp = {FROM_SP, 0},
                  .fp = {FROM_FP, 0},
                  .caller_pc.content.base = has_link ? UNCHANGED : UNKNOWN,
                  .caller_fp.content.base = UNCHANGED};
}

sb_rule sb_code_rule_ahead(sb_code *code, uintptr_t pc, bool interrupted) {
    if (SB_HAS_BACK_CHAIN)
        return interrupted ? sb_chain_rule(code, pc) : sb_arch_frame_pointer_rule();
    if (!SB_DECODES_FUNCTIONS) return 0;
    search state = {{starting_at(pc, interrupted)}, 1, {0}, MOST_INSTRUCTIONS};
    sb_rule rule = 0;
    while (!rule && state.pending_count > 0)
        rule = follow(code, &state, state.pending[--state.pending_count]);
    return rule;
}

static bool reserves_stack(const sb_effect *effect) {
    return effect->move == SB_MOVE_SP && effect->amount < 0;
}

/* Runs from a prologue to `pc`. Epilogues on the way belong to other paths, and are passed over. */
static sb_rule run_prologue(sb_code *code, uintptr_t start, uintptr_t pc) {
    path now = starting_at(start, true);
    place fp = {UNKNOWN, 0};
    bool in_prologue = true;
    while (now.pc < pc) {
        const sb_effect effect = decode(code, now.pc);
        const bool leaves = effect.flow != SB_FLOW_NEXT && effect.flow != SB_FLOW_BRANCH;
        const bool undoes = effect.move == SB_MOVE_SP && effect.amount > 0;
        if ((in_prologue && !undoes && effect.fp.how != SB_LOADED) ||
            effect.move == SB_MOVE_SP_FREELY)
            apply(&now, &effect);
        else
            now.pc += effect.length;
        if (fp.base == UNKNOWN && now.fp.base == FROM_SP) fp = now.fp;
        in_prologue = in_prologue && !leaves;
    }
    /* Every place so far counts from the frame. Count them from the sp or fp of `pc` instead. */
    const bool by_sp = now.sp.base == FROM_SP;
    if (now.caller_pc.slot.base != FROM_SP || (!by_sp && fp.base != FROM_SP)) return 0;
    const place frame = {by_sp ? FROM_SP : FROM_FP, -(by_sp ? now.sp.offset : fp.offset)};
    const tracked *saved_fp = &now.caller_fp;
    return rule_of(frame, moved(frame, now.caller_pc.slot.offset),
                   saved_fp->slot.base == FROM_SP ? moved(frame, saved_fp->slot.offset)
                                                  : (place){UNCHANGED, 0});
}

sb_rule sb_code_rule_behind(sb_code *code, uintptr_t pc, bool interrupted) {
    if (!SB_DECODES_FUNCTIONS) return 0;
    const uintptr_t step = sb_arch_instruction_alignment(pc);
    uintptr_t farthest = FARTHEST_PROLOGUE;
    bool saves_link = false;
    for (uintptr_t back = step; back <= farthest; back += step) {
        const sb_effect effect = decode(code, pc - back);
        if (effect.move == SB_MOVE_CLEARS_LR && back <= LONGEST_PROLOGUE)
            return sb_rule_plain(SB_RULE_ROOT);
        /* A function that is running may have no prologue, and this may be its neighbour. */
        if (interrupted && effect.flow == SB_FLOW_RETURN) break;
        if (effect.lr.how == SB_SAVED && !saves_link) {
            saves_link = true;
            farthest = back + LONGEST_PROLOGUE;
        }
        if (saves_link && reserves_stack(&effect)) return run_prologue(code, pc - back, pc);
    }
    return 0;
}
