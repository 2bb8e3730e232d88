/* Every way through a function leaves the stack as deep at its return, so any one will do. None
 * needs to be remembered: a branch is first passed and then taken by chance, and a dead end starts
 * again from the beginning. That keeps the handler's stack small. */
#include "unwind/ahead.h"

#include "arch/arch.h"
#include "base/hash.h"
#include "unwind/text.h"
#include "unwind/x86_64/machine.h"

#define MOST_INSTRUCTIONS 8192
#define MOST_GENERATED_INSTRUCTIONS 1024
#define MOST_WAYS 16
#define READ_AHEAD (SB_LONGEST_INSTRUCTION + 17) /* what sb_decode needs, in whole words */
#define WORD 8
#define CALL_ALIGNMENT 16
#define TRAP 0xCC

typedef struct search {
    const sb_module *module;
    sb_code code;
    unsigned budget;
    uint64_t chance;
    uint64_t branches_seen[8];
    bool has_returned, has_left_code, lacks_register;
    bool keeps_frame_pointer; /* some way has left the frame by it */

    /* These are of the current way. */
    sb_machine machine;
    uintptr_t highest_call, highest_aligned_call; /* the sp there, or 0 */
    unsigned jumps_passed;
    bool follows_call, follows_release, has_jumped_blindly;
    bool has_entered_since_call; /* it has done what a function's start does */
} search;

typedef enum way { GOES_ON, DEAD_END, RETURNS } way;

static bool decode(search *self, uintptr_t pc, sb_instruction *out) {
    uint8_t bytes[READ_AHEAD];
    const bool is_read = sb_code_peek(&self->code, pc, bytes, sizeof bytes);
    const bool is_valid = is_read && sb_decode(bytes, out);
    const bool is_cut = !is_read || pc + out->length > self->code.high;
    self->has_left_code = self->has_left_code || is_cut;
    return is_valid && !is_cut;
}

static bool is_exit(const sb_module *module, uintptr_t address) {
    return module && (address == module->tables.exits[0] || address == module->tables.exits[1]);
}

/* A frame that passes its callee's result straight to an exit. */
static bool is_root(search *self, uintptr_t pc) {
    sb_instruction move;
    sb_instruction call;
    return self->module && self->module->tables.exits[0] && decode(self, pc, &move) &&
           !move.is_memory &&
           ((move.opcode == 0x89 && move.base == SB_RDI && move.reg == 0) ||
            (move.opcode == 0x63 && move.reg == SB_RDI && move.base == 0)) &&
           decode(self, pc + move.length, &call) && call.opcode == 0xE8 &&
           is_exit(self->module, pc + move.length + call.length + (uintptr_t)call.immediate);
}

static void note_call(search *self) {
    const sb_value sp = self->machine.registers[SB_RSP];
    self->follows_call = true;
    if (!sb_value_is_known(sp)) return;
    self->highest_call = SB_MAX(self->highest_call, sp.bits);
    if (sp.bits % CALL_ALIGNMENT == 0)
        self->highest_aligned_call = SB_MAX(self->highest_aligned_call, sp.bits);
}

static bool takes_branch(search *self) {
    const size_t bit = self->machine.pc / 2 % (64 * SB_COUNT_OF(self->branches_seen));
    const bool was_seen = self->branches_seen[bit / 64] >> bit % 64 & 1;
    self->branches_seen[bit / 64] |= UINT64_C(1) << bit % 64;
    self->chance = self->chance * SB_HASH_MULTIPLIER + 1;
    return was_seen && self->chance >> 63;
}

/* An interpreter's handlers jump to one another for ever, all with the address on top of the stack
 * that the call of the first, through a register, left there. */
static bool is_threaded(search *self) {
    enum { LEAST_JUMPS = 3, INDIRECT = 0xFF };
    const sb_value top = sb_machine_load(&self->machine, self->machine.registers[SB_RSP]);
    uint8_t opcode = 0;
    if (++self->jumps_passed >= LEAST_JUMPS && sb_value_is_known(top))
        sb_code_read(&self->code, top.bits - 2, &opcode, 1);
    return opcode == INDIRECT;
}

/* A jump to another function is as good as a return. After a switch comes one of its cases, and
 * after an unnoticed jump to another function comes a third, so going straight on serves for both.
 * In generated code anything may come next. */
static way jump_indirectly(search *self, const sb_instruction *in) {
    sb_machine *machine = &self->machine;
    const sb_value target = machine->registers[in->base];
    if (!self->module) return DEAD_END;
    self->has_jumped_blindly = true;
    if (in->is_from_pc || self->follows_release || self->keeps_frame_pointer) return RETURNS;
    if (!in->is_memory && sb_value_is_known(target) && sb_module_holds(self->module, target.bits)) {
        machine->pc = target.bits;
        machine->registers[in->base].origin = SB_UNKNOWN; /* or a loop would never be left */
        return GOES_ON;
    }
    uint8_t next = 0;
    sb_code_read(&self->code, machine->pc, &next, 1);
    return next == TRAP || is_threaded(self) ? RETURNS : GOES_ON;
}

static bool is_padding(unsigned op) {
    return op == 0x90 || op == (SB_OPCODE_0F | 0x1F) || op == (SB_OPCODE_0F | 0x1E);
}

static void move_data(search *self, const sb_instruction *in) {
    sb_machine *machine = &self->machine;
    const uintptr_t *first = machine->start->registers.value;
    const sb_value sp = machine->registers[SB_RSP];
    sb_machine_execute(machine, in);
    const sb_value fp = machine->registers[SB_RBP];
    if (fp.origin >= SB_LOADED_BY_COMPUTED &&
        first[SB_REG_SP] + (uintptr_t)fp.slot == first[SB_REG_FP])
        self->keeps_frame_pointer = true;
    const uintptr_t new_sp = machine->registers[SB_RSP].bits;
    if (self->highest_call && (new_sp < sp.bits || (self->follows_call && is_padding(in->opcode))))
        self->has_entered_since_call = true;
    self->follows_release = new_sp > sp.bits;
    self->follows_call = false;
}

static way run_one(search *self) {
    enum { CALL = 2, JUMP = 4 };
    sb_machine *machine = &self->machine;
    sb_instruction in;
    if (!decode(self, machine->pc, &in)) return DEAD_END;
    machine->pc += in.length;
    const unsigned op = in.opcode;
    const unsigned group = op == 0xFF ? in.reg & 7 : 0;
    const uintptr_t target = machine->pc + (uintptr_t)(intptr_t)in.immediate;
    if (op == 0xC3 || op == 0xC2) return RETURNS;
    if (op == TRAP || op == 0xF4 || op == (SB_OPCODE_0F | 0x0B) ||
        (op == 0x00 && in.is_base_alone && in.base == 0 && in.reg == 0) || /* zeros */
        (op == 0xE8 && is_exit(self->module, target)))
        return DEAD_END;
    if (group == JUMP) return jump_indirectly(self, &in);
    if (op == 0xE9 || op == 0xEB) {
        machine->pc = target;
    } else if (op >> 4 == 0x07 || op >> 4 == 0x18 || op >> 2 == 0xE0 >> 2) {
        if (takes_branch(self)) machine->pc = target;
    } else if (op == 0xE8 || group == CALL) {
        note_call(self);
    } else {
        move_data(self, &in);
    }
    return GOES_ON;
}

static way run_way(search *self, sb_cursor *cursor) {
    sb_machine_start(&self->machine, cursor);
    self->highest_call = self->highest_aligned_call = 0;
    self->jumps_passed = 0;
    self->has_jumped_blindly = false;
    self->follows_call = self->follows_release = self->has_entered_since_call = false;
    if (!cursor->interrupted) note_call(self);
    way result = GOES_ON;
    for (; result == GOES_ON && self->budget > 0; self->budget--) result = run_one(self);
    return result;
}

/* After a call that never returns, the way runs on into another function, and its return address
 * is then not aligned as the ABI has it. Only assembly's private routines may be like that. */
static bool is_sound(const search *self, uintptr_t slot, uintptr_t pc) {
    if (slot < self->highest_call) return false;
    /* The sp may be too low, if the callee was to pop its arguments. */
    if (self->keeps_frame_pointer) return slot > self->machine.start->registers.value[SB_REG_FP];
    if (!self->module || !self->highest_aligned_call || slot % CALL_ALIGNMENT == WORD) return true;
    return sb_module_holds(self->module, pc) && !self->has_entered_since_call;
}

static sb_rule lasting_rule(const sb_machine *machine, sb_value pc) {
    const uintptr_t *first = machine->start->registers.value;
    const sb_value fp = machine->registers[SB_RBP];
    const bool is_saved = fp.origin >= SB_LOADED_BY_COMPUTED;
    const int64_t fp_below = is_saved ? (int64_t)pc.slot + WORD - fp.slot : 0;
    const bool by_sp = pc.origin == SB_LOADED_BY_SP;
    const uintptr_t offset =
        first[SB_REG_SP] + (uintptr_t)pc.slot + WORD - first[by_sp ? SB_REG_SP : SB_REG_FP];
    if (pc.origin == SB_LOADED_BY_COMPUTED || fp.origin == SB_COMPUTED || offset > INT32_MAX ||
        (is_saved &&
         (fp.origin != pc.origin || fp_below <= 0 || fp_below > SB_RULE_LARGEST_FP_OFFSET)))
        return 0;
    return sb_rule_make(by_sp ? SB_RULE_FROM_SP : SB_RULE_FROM_FP, (uint32_t)offset,
                        (uint32_t)fp_below);
}

/* An interpreter's frames are linked by their frame pointers. */
static bool leads_to_a_frame(const sb_machine *machine, uintptr_t slot) {
    const sb_value fp = machine->registers[SB_RBP];
    return sb_value_is_known(fp) && fp.bits > slot && fp.bits < machine->start->stack.high;
}

static bool take_return(search *self, sb_cursor *cursor, sb_rule *lasting) {
    sb_machine *machine = &self->machine;
    const sb_value pc = sb_machine_load(machine, machine->registers[SB_RSP]);
    const uintptr_t slot = cursor->registers.value[SB_REG_SP] + (uintptr_t)pc.slot;
    self->has_returned = true;
    self->lacks_register = self->lacks_register || pc.origin == SB_FORGOTTEN;
    if (pc.origin < SB_LOADED_BY_COMPUTED || pc.slot < 0 || !is_sound(self, slot, pc.bits))
        return false;
    const sb_verdict verdict = sb_check_return(cursor, self->module, pc.bits);
    if (verdict == SB_REFUTED || (verdict == SB_UNTESTED && self->has_jumped_blindly) ||
        (verdict == SB_JUMPED_TO && !leads_to_a_frame(machine, slot)))
        return false;
    const bool is_by_record =
        self->keeps_frame_pointer && slot == cursor->registers.value[SB_REG_FP] + WORD;
    if (verdict != SB_UNTESTED)
        *lasting = is_by_record ? sb_arch_frame_pointer_rule() : lasting_rule(machine, pc);
    sb_machine_commit(machine);
    cursor->registers.value[SB_REG_PC] = pc.bits;
    cursor->registers.value[SB_REG_SP] = slot + WORD;
    cursor->interrupted = false;
    return true;
}

static sb_ahead search_ways(search *self, sb_cursor *cursor, sb_rule *lasting) {
    for (unsigned i = 0; i < MOST_WAYS && self->budget > 0 && !sb_code_is_awaited(cursor); i++) {
        if (run_way(self, cursor) == RETURNS && take_return(self, cursor, lasting))
            return SB_AHEAD_STEPPED;
        if (self->keeps_frame_pointer || self->lacks_register || !self->chance) break;
    }
    /* As when a function pops a varying number of arguments after leaving its frame. */
    if (self->keeps_frame_pointer) *lasting = sb_arch_frame_pointer_rule();
    if (self->keeps_frame_pointer) return SB_AHEAD_FAILED;
    if (self->lacks_register) return SB_AHEAD_NEEDS_REGISTERS;
    if (self->has_left_code && !self->module && !self->code.copies) return SB_AHEAD_NEEDS_COPY;
    return self->has_returned ? SB_AHEAD_FAILED : SB_AHEAD_HOPELESS;
}

SB_NOINLINE sb_ahead sb_step_ahead(sb_cursor *cursor, const sb_module *module, sb_rule *lasting) {
    const uintptr_t pc = cursor->registers.value[SB_REG_PC];
    const unsigned usual = module ? MOST_INSTRUCTIONS : MOST_GENERATED_INSTRUCTIONS;
    const unsigned budget = SB_MIN(usual, SB_MOST_EFFORT - SB_MIN(cursor->effort, SB_MOST_EFFORT));
    search self = {module, sb_code_around(cursor, module, pc), .budget = budget};
    uint8_t first = 0;
    *lasting = 0;
    if (budget == 0 || !sb_code_peek(&self.code, pc, &first, 1)) return SB_AHEAD_FAILED;
    if (is_root(&self, pc)) return SB_AHEAD_ROOT;
    const sb_ahead result = search_ways(&self, cursor, lasting);
    cursor->effort += budget - self.budget;
    return result == SB_AHEAD_HOPELESS && self.budget == 0 && budget < usual ? SB_AHEAD_FAILED
                                                                             : result;
}
