/* A function that has made a call has a frame, and its return address in its caller's. Of one that
 * is running, neither is sure. Both show in what it does first on its way to a call or a return. */
#include "arch/ppc64/patterns.h"
#include "unwind/code.h"

#define MOST_INSTRUCTIONS 2048
#define MOST_PENDING 16
#define VISITED_BITS 1024
#define LONGEST_PROLOGUE 24 /* in instructions */
#define LENGTH 4

static const sb_pattern PUSH = {0xFFFF0003, 0xF8210001};         /* stdu r1, n(r1) */
static const sb_pattern PUSH_LARGE = {0xFFFF07FF, 0x7C21016A};   /* stdux r1, r1, rN */
static const sb_pattern POP = {0xFFE00000, 0x38200000};          /* addi r1, rN, n */
static const sb_pattern POP_BY_CHAIN = {0xFFE00003, 0xE8200000}; /* ld r1, n(rN) */
static const sb_pattern POP_BY_COPY = {0xFC1F07FF, 0x7C010378};  /* mr r1, rN */
static const sb_pattern POP_BY_SUM = {0xFFE007FF, 0x7C200214};   /* add r1, rN, rM */
static const sb_pattern FROM_LINK = {0xFC1FFFFF, 0x7C0802A6};
static const sb_pattern TO_LINK = {0xFC1FFFFF, 0x7C0803A6};
static const sb_pattern SAVE_LINK = {0xFFFFFFFF, 0xF8010010}; /* std r0, 16(r1) */
static const sb_pattern STORE_R0 = {0xFFFF0003, 0xF8010000};  /* std r0, n(r1) */
static const sb_pattern RETURN = {0xFC0007FF, 0x4C000020};    /* perhaps on a condition */
static const sb_pattern JUMP_TO_COUNTER = {0xFE8007FF, 0x4E800420};
static const sb_pattern JUMP = {0xFC000003, 0x48000000};
static const sb_pattern BRANCH = {0xFC000003, 0x40000000};
static const sb_pattern OWN_ADDRESS = {0xFFFFFFFF, 0x429F0005};
static const sb_pattern COUNTER_FROM_R12 = {0xFFFFFFFF, 0x7D8903A6};
static const sb_pattern LOAD_TABLE = {0xFFE00003, 0xE8400000}; /* ld r2, n(rN) */

typedef enum answer { OPEN, YES, NO } answer;

typedef struct path {
    uintptr_t pc;
    answer has_frame, is_in_link;
} path;

typedef struct search {
    sb_code *code;
    path pending[MOST_PENDING];
    size_t pending_count;
    uint8_t visited[VISITED_BITS / 8];
    unsigned budget;
} search;

/* A zero is no instruction; a traceback table begins with one. */
static uint32_t fetch(sb_code *code, uintptr_t pc) {
    uint8_t bytes[LENGTH];
    return sb_code_peek(code, pc, bytes, sizeof bytes) ? sb_native_word_at(bytes) : 0;
}

static bool is_transfer(uint32_t word) {
    return word == 0 || (word >> 26 >= 16 && word >> 26 <= 18) || sb_matches(word, RETURN) ||
           sb_matches(word, JUMP_TO_COUNTER) || sb_ppc64_is_call(word);
}

/* The last of either of these in the straight run of code that ends at `pc`; or 0. */
static uint32_t last_of(sb_code *code, uintptr_t pc, unsigned most, sb_pattern one,
                        sb_pattern other) {
    for (uintptr_t back = 1; back <= most; back++) {
        const uint32_t word = fetch(code, pc - back * LENGTH);
        if (sb_matches(word, one) || sb_matches(word, other)) return word;
        if (is_transfer(word)) break;
    }
    return 0;
}

static void settle(answer *question, answer value) {
    if (*question == OPEN) *question = value;
}

static void put_off(search *state, path from, int64_t distance) {
    from.pc += (uintptr_t)distance;
    const size_t bit = from.pc / LENGTH % VISITED_BITS;
    if (state->visited[bit / 8] >> bit % 8 & 1 || state->pending_count == MOST_PENDING) return;
    state->visited[bit / 8] |= (uint8_t)(1U << bit % 8);
    state->pending[state->pending_count++] = from;
}

static void apply(path *now, uint32_t word, bool leaves) {
    if (sb_matches(word, PUSH) || sb_matches(word, PUSH_LARGE) || leaves)
        settle(&now->has_frame, NO);
    if (sb_matches(word, POP) || sb_matches(word, POP_BY_CHAIN) || sb_matches(word, POP_BY_COPY) ||
        sb_matches(word, POP_BY_SUM) || sb_ppc64_is_call(word))
        settle(&now->has_frame, YES);
    if (sb_matches(word, FROM_LINK) || sb_matches(word, SAVE_LINK) || leaves)
        settle(&now->is_in_link, YES);
    if (sb_matches(word, TO_LINK) || sb_ppc64_is_call(word)) settle(&now->is_in_link, NO);
}

static bool follow(search *state, path *now) {
    for (; state->budget > 0; state->budget--, now->pc += LENGTH) {
        const uint32_t word = fetch(state->code, now->pc);
        const bool is_indirect = sb_matches(word, JUMP_TO_COUNTER);
        /* A switch jumps through the counter too, but sets up no other function's registers. */
        const bool leaves =
            sb_matches(word, RETURN) ||
            (is_indirect && last_of(state->code, now->pc, 4, COUNTER_FROM_R12, LOAD_TABLE));
        apply(now, word, leaves);
        if (now->has_frame != OPEN && now->is_in_link != OPEN) return true;
        if (sb_matches(word, BRANCH)) put_off(state, *now, sb_signed_bits(word, 0, 16));
        if (sb_matches(word, JUMP)) put_off(state, *now, sb_signed_bits(word, 0, 26));
        if (word == 0 || is_indirect || sb_matches(word, JUMP)) break;
    }
    return false;
}

sb_rule sb_chain_rule(sb_code *code, uintptr_t pc) {
    /* For a moment the link register holds this code's own address, and only a table can help. */
    if (last_of(code, pc, 4, OWN_ADDRESS, OWN_ADDRESS)) return 0;
    /* Past the store, this may be the head of a loop that makes calls. */
    const bool is_being_saved =
        sb_matches(last_of(code, pc, LONGEST_PROLOGUE, FROM_LINK, STORE_R0), FROM_LINK);
    search state = {code, {{pc, OPEN, is_being_saved ? YES : OPEN}}, 1, {0}, MOST_INSTRUCTIONS};
    while (state.pending_count > 0) {
        path now = state.pending[--state.pending_count];
        if (!follow(&state, &now)) continue;
        const sb_rule rule =
            sb_rule_plain(now.has_frame == YES ? SB_RULE_FROM_FP : SB_RULE_FROM_SP);
        return now.is_in_link == YES ? rule : sb_rule_with_return(rule, sizeof(uintptr_t));
    }
    return 0;
}
