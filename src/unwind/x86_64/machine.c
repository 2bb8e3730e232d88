#include "unwind/x86_64/machine.h"

#define WORD 8

static const uint8_t dwarf_numbers[SB_GENERAL_REGISTERS] = {0, 2, 1,  3,  7,  6,  4,  5,
                                                            8, 9, 10, 11, 12, 13, 14, 15};
static const sb_value unknown = {.origin = SB_UNKNOWN};

void sb_machine_start(sb_machine *machine, sb_cursor *start) {
    const sb_registers *real = &start->registers;
    machine->start = start;
    machine->pc = real->value[SB_REG_PC];
    machine->store_count = 0;
    for (size_t i = 0; i < SB_GENERAL_REGISTERS; i++) {
        const bool is_kept = real->known & SB_REGISTER_BIT(dwarf_numbers[i]);
        machine->registers[i] = (sb_value){is_kept ? real->value[dwarf_numbers[i]] : 0,
                                           .origin = is_kept ? SB_COMPUTED : SB_FORGOTTEN};
    }
    machine->registers[SB_RSP].origin = SB_FROM_SP;
    machine->registers[SB_RBP].origin = SB_FROM_FP;
}

void sb_machine_commit(const sb_machine *machine) {
    sb_registers *real = &machine->start->registers;
    real->known = SB_PC_SP_FP;
    for (size_t i = 0; i < SB_GENERAL_REGISTERS; i++) {
        if (!sb_value_is_known(machine->registers[i])) continue;
        real->value[dwarf_numbers[i]] = machine->registers[i].bits;
        real->known |= SB_REGISTER_BIT(dwarf_numbers[i]);
    }
}

static sb_value plus(sb_value value, int64_t amount) {
    value.bits += (uintptr_t)amount;
    if (amount != 0 && value.origin >= SB_LOADED_BY_COMPUTED) value.origin = SB_COMPUTED;
    return value;
}

static sb_value computed(sb_value from, uintptr_t bits) {
    return sb_value_is_known(from) ? (sb_value){bits, .origin = SB_COMPUTED} : from;
}

/* False for an address that is nowhere near the stack. */
static bool slot_of(const sb_machine *machine, sb_value address, int32_t *slot) {
    const intptr_t distance = (intptr_t)(address.bits - machine->start->registers.value[SB_REG_SP]);
    *slot = (int32_t)distance;
    return sb_value_is_known(address) && distance > -(intptr_t)(16 * SB_MIB) &&
           distance < (intptr_t)(16 * SB_MIB);
}

sb_value sb_machine_load(sb_machine *machine, sb_value address) {
    sb_value value = {.origin = address.origin == SB_FROM_SP   ? SB_LOADED_BY_SP
                                : address.origin == SB_FROM_FP ? SB_LOADED_BY_FP
                                                               : SB_LOADED_BY_COMPUTED};
    if (!slot_of(machine, address, &value.slot))
        return address.origin == SB_FORGOTTEN ? address : unknown;
    for (unsigned i = 0; i < machine->store_count; i++)
        if (machine->stored_at[i] == value.slot) return machine->stored[i];
    /* Past the end of a fiber's stack lies anything, so only its own pointers may lead further. */
    sb_stack *stack = &machine->start->stack;
    const bool is_wild = value.origin == SB_LOADED_BY_COMPUTED && address.bits >= stack->high &&
                         address.bits != machine->registers[SB_RSP].bits;
    return !is_wild && sb_stack_read(stack, address.bits, &value.bits) ? value : unknown;
}

static void store(sb_machine *machine, sb_value address, sb_value value) {
    int32_t slot = 0;
    if (!slot_of(machine, address, &slot)) return;
    unsigned at = 0;
    while (at < machine->store_count && machine->stored_at[at] != slot) at++;
    if (at == SB_STORES_KEPT) return;
    machine->stored_at[at] = slot;
    machine->stored[at] = value;
    machine->store_count = SB_MAX(machine->store_count, at + 1);
}

static void push(sb_machine *machine, sb_value value) {
    machine->registers[SB_RSP] = plus(machine->registers[SB_RSP], -WORD);
    store(machine, machine->registers[SB_RSP], value);
}

static sb_value pop(sb_machine *machine) {
    const sb_value value = sb_machine_load(machine, machine->registers[SB_RSP]);
    machine->registers[SB_RSP] = plus(machine->registers[SB_RSP], WORD);
    return value;
}

static sb_value address_in(const sb_machine *machine, const sb_instruction *in) {
    if (in->is_from_pc)
        return plus((sb_value){machine->pc, .origin = SB_COMPUTED}, in->displacement);
    return in->is_base_alone ? plus(machine->registers[in->base], in->displacement) : unknown;
}

static sb_value read_operand(sb_machine *machine, const sb_instruction *in) {
    return in->is_memory ? sb_machine_load(machine, address_in(machine, in))
                         : machine->registers[in->base];
}

static void write_operand(sb_machine *machine, const sb_instruction *in, sb_value value) {
    if (!in->is_memory)
        machine->registers[in->base] = value;
    else if (sb_value_is_known(value))
        store(machine, address_in(machine, in), value);
}

static bool execute_on_stack(sb_machine *machine, const sb_instruction *in) {
    enum { PUSH = 6 };
    const unsigned op = in->opcode;
    sb_value *registers = machine->registers;
    if (op >> 3 == 0x50 >> 3) {
        push(machine, registers[in->reg]);
    } else if (op == 0x68 || op == 0x6A || op == 0x9C) {
        push(machine, unknown);
    } else if (op == 0xFF && (in->reg & 7) == PUSH) {
        push(machine, read_operand(machine, in));
    } else if (op >> 3 == 0x58 >> 3 || op == 0x8F || op == 0x9D) {
        const sb_value value = pop(machine);
        if (op == 0x8F) write_operand(machine, in, value);
        if (op >> 3 == 0x58 >> 3) registers[in->reg] = value;
    } else if (op == 0xC9) {
        registers[SB_RSP] = registers[SB_RBP];
        registers[SB_RBP] = pop(machine);
    } else {
        return false;
    }
    return true;
}

/* An operation with a constant, on a register. */
static sb_value with_constant(sb_value value, const sb_instruction *in) {
    enum { ADD = 0, AND = 4, SUB = 5, CMP = 7 };
    const unsigned operation = in->reg & 7;
    if (operation == CMP) return value;
    if (!in->is_wide) return unknown;
    if (operation == AND) return computed(value, value.bits & (uintptr_t)(intptr_t)in->immediate);
    if (operation == ADD) return plus(value, in->immediate);
    return operation == SUB ? plus(value, -(int64_t)in->immediate) : unknown;
}

/* Whether it writes more than a byte to the register in `reg`, or to the one in `base`. */
static bool writes_reg(unsigned op) {
    const unsigned second = op - SB_OPCODE_0F;
    return (op < 0x38 && (op & 7) == 3) || op == 0x63 || op == 0x69 || op == 0x6B || op == 0x87 ||
           op == 0x8B || op == 0x8D || op >> 3 == 0xB8 >> 3 || second >> 4 == 4 || second == 0xAF ||
           (second & ~9U) == 0xB6;
}

static bool writes_base(unsigned op, unsigned operation) {
    return (op < 0x38 && (op & 7) == 1) || op == 0x87 || op == 0x89 || op == 0xC1 || op == 0xC7 ||
           op == 0xD1 || op == 0xD3 || (op == 0xF7 && operation / 2 == 1) ||
           (op == 0xFF && operation < 2);
}

void sb_machine_execute(sb_machine *machine, const sb_instruction *in) {
    const unsigned op = in->opcode;
    sb_value *registers = machine->registers;
    if (op >= SB_OPCODE_OTHER_MAP || execute_on_stack(machine, in)) return;
    if ((op == 0x81 || op == 0x83) && !in->is_memory) {
        registers[in->base] = with_constant(registers[in->base], in);
    } else if (in->is_wide && op == 0x89) {
        write_operand(machine, in, registers[in->reg]);
    } else if (in->is_wide && op == 0x87) {
        const sb_value other = read_operand(machine, in);
        write_operand(machine, in, registers[in->reg]);
        registers[in->reg] = other;
    } else if (in->is_wide && (op == 0x8B || op == 0x8D)) {
        registers[in->reg] = op == 0x8B ? read_operand(machine, in) : address_in(machine, in);
    } else if (in->is_wide && (op == 0x01 || op == 0x29) && !in->is_memory && in->base == SB_RSP) {
        const sb_value amount = registers[in->reg];
        const uintptr_t sum = registers[SB_RSP].bits + (op == 0x01 ? amount.bits : -amount.bits);
        registers[SB_RSP] = computed(sb_value_is_known(amount) ? registers[SB_RSP] : amount, sum);
    } else {
        if (writes_reg(op)) registers[in->reg] = unknown;
        if (writes_base(op, in->reg & 7) && !in->is_memory) registers[in->base] = unknown;
    }
}
