#include "os/linux/filter.h"

#include "os/elf/types.h"
#include "os/memory.h"

#include <string.h>

/* The kernel's own headers are not among every C library's. */
typedef struct instruction {
    uint16_t code;
    uint8_t if_true, if_false;
    uint32_t constant;
} instruction;

typedef struct program {
    unsigned short length;
    const instruction *instructions;
} program;

typedef struct call_facts {
    uint32_t number, architecture;
    uint64_t address, arguments[6];
} call_facts;

enum { LOAD, LOAD_X, STORE, STORE_X, ARITHMETIC, JUMP, RETURN, COPY, CLASS = 7 };
enum { FROM_CONSTANT = 0x00, FROM_FACTS = 0x20, FROM_MEMORY = 0x60, SOURCE = 0xE0 };
enum { WITH_X = 0x08, RETURN_A = 0x10, COPY_TO_A = 0x80 };

#define ALLOW 0x7FFF0000U
/* From here to ALLOW the call goes to a supervisor, to a tracer or to the log. */
#define LEAST_PASSING 0x7FC00000U

typedef struct machine {
    uint32_t a, x, memory[16];
} machine;

extern const ElfW(Ehdr) own_header __asm__("__ehdr_start") __attribute__((weak)) SB_HIDDEN;

static uint32_t architecture(void) {
    return own_header.e_machine | (sizeof(void *) == 8 ? 0x80000000U : 0) |
           (own_header.e_ident[EI_DATA] == ELFDATA2LSB ? 0x40000000U : 0);
}

static bool is_readable(const void *start, size_t size) {
    const uintptr_t first = (uintptr_t)start;
    for (uintptr_t at = first; at - first < size; at = (at | (SB_PROBE_SPAN - 1)) + 1)
        if (!sb_memory_is_readable(at)) return false;
    return true;
}

static uint32_t load(const machine *state, const call_facts *facts, instruction now) {
    uint32_t word = sizeof *facts;
    if ((now.code & SOURCE) == FROM_CONSTANT) return now.constant;
    if ((now.code & SOURCE) == FROM_MEMORY) return state->memory[now.constant % 16];
    if ((now.code & SOURCE) == FROM_FACTS && now.constant <= sizeof *facts - sizeof word)
        memcpy(&word, (const char *)facts + now.constant, sizeof word);
    return word;
}

static uint32_t calculate(unsigned operation, uint32_t a, uint32_t b) {
    const uint32_t results[16] = {a + b,       a - b,       a * b, b ? a / b : 0, a | b, a & b,
                                  a << b % 32, a >> b % 32, 0 - a, b ? a % b : 0, a ^ b};
    return results[operation];
}

static size_t distance(unsigned test, uint32_t a, uint32_t b, instruction now) {
    const bool holds[16] = {false, a == b, a > b, a >= b, (a & b) != 0};
    return test == 0 ? now.constant : holds[test] ? now.if_true : now.if_false;
}

static uint32_t run(program filter, const call_facts *facts) {
    machine state = {0};
    for (uint64_t at = 0; at < filter.length; at++) {
        const instruction now = filter.instructions[at];
        const uint32_t operand = now.code & WITH_X ? state.x : now.constant;
        const unsigned operation = (unsigned)now.code >> 4 & 15;
        switch (now.code & CLASS) {
        case LOAD: state.a = load(&state, facts, now); break;
        case LOAD_X: state.x = load(&state, facts, now); break;
        case STORE: state.memory[now.constant % 16] = state.a; break;
        case STORE_X: state.memory[now.constant % 16] = state.x; break;
        case ARITHMETIC: state.a = calculate(operation, state.a, operand); break;
        case JUMP: at += distance(operation, state.a, operand, now); break;
        case RETURN: return now.code & RETURN_A ? state.a : now.constant;
        default: state.a = state.x = now.code & COPY_TO_A ? state.x : state.a;
        }
    }
    return ALLOW; /* the kernel refuses such a filter */
}

bool sb_filter_lets_through(uintptr_t address, long call, uint64_t second) {
    const program *filter = (const program *)address;
    if (!&own_header || !is_readable(filter, sizeof *filter) ||
        !is_readable(filter->instructions, filter->length * sizeof(instruction)))
        return true;
    const uint32_t verdict =
        run(*filter, &(call_facts){(uint32_t)call, architecture(), .arguments = {0, second}});
    return verdict >= LEAST_PASSING && verdict <= (ALLOW | 0xFFFF);
}
