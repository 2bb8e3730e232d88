/* Runs a library's assembly one instruction at a time, and compares our unwinder with a record of
 * the calls that were really made. Arguments: a library that codecs.h knows, and its input. */
#include "../hosts/codecs.h"
#include "../hosts/host.h"
#include "base/hash.h"
#include "code/modules.h"
#include "object/tables.h"
#include "os/linux/context.h"
#include "unwind/walk.h"

#define DEPTH 128
#define TRAP_FLAG 0x100
#define LONGEST_INSTRUCTION 15

static struct call { uintptr_t slot, returns_to; } calls[DEPTH];
static size_t depth;
static uintptr_t last_pc, last_sp;
static volatile bool is_stepping;
static long tableless, whole, marked, wrong;
/* What came of each place under each series of calls, since it does not change. */
static struct {
    uint64_t key;
    long *count;
} seen[1 << 18];

static void follow_calls(uintptr_t pc, uintptr_t sp) {
    while (depth > 0 && calls[depth - 1].slot < sp) depth--;
    const uintptr_t top = sb_load_word(sp);
    if (sp == last_sp - sizeof sp && top - last_pc - 1 < LONGEST_INSTRUCTION && pc != top) {
        CHECK(depth < DEPTH);
        calls[depth++] = (struct call){sp, top};
    }
    last_pc = pc;
    last_sp = sp;
}

static long *judge(const ucontext_t *context) {
    sb_frame frames[2 * DEPTH];
    sb_walk walk = {.frames = frames, .capacity = SB_COUNT_OF(frames), .cursor.interrupted = true};
    sb_context_registers(context, &walk.cursor.registers);
    walk.cursor.stack = sb_stack_around(walk.cursor.registers.value[SB_REG_SP]);
    const bool is_rooted = sb_walk_run(&walk) == SB_WALK_ROOT;
    for (size_t i = 1; i <= depth && i < walk.depth; i++) {
        if (frames[i] == sb_frame_marker(SB_MARKER_GUESSED)) return &marked;
        if (frames[i] != calls[depth - i].returns_to) return &wrong;
    }
    return !is_rooted ? &marked : walk.depth > depth ? &whole : &wrong;
}

static void on_trap(int number, siginfo_t *info, void *argument) {
    (void)number, (void)info;
    ucontext_t *context = argument;
    greg_t *registers = context->uc_mcontext.gregs;
    const uintptr_t pc = (uintptr_t)registers[REG_RIP];
    if (!is_stepping) registers[REG_EFL] &= ~TRAP_FLAG;
    follow_calls(pc, (uintptr_t)registers[REG_RSP]);
    const sb_module *module = sb_modules_find_permanent(pc);
    if (!module || sb_tables_function_start(&module->tables, pc)) return;
    uint64_t key = sb_hash_mix(0, pc);
    for (size_t i = 0; i < depth; i++) key = sb_hash_mix(key, calls[i].returns_to);
    const size_t at = key % SB_COUNT_OF(seen);
    if (seen[at].key != key) {
        static int told;
        seen[at].key = key;
        seen[at].count = judge(context);
        if (seen[at].count != &whole && told++ < 20)
            printf("%s at %s+%#zx\n", seen[at].count == &wrong ? "wrong" : "cut short",
                   module->image.path, (size_t)(pc - module->image.bias));
    }
    tableless++;
    ++*seen[at].count;
}

static void start_stepping(void) {
    is_stepping = true;
    __asm__ volatile("pushf\n.cfi_adjust_cfa_offset 8\norl $0x100, (%%rsp)\npopf\n"
                     ".cfi_adjust_cfa_offset -8" ::
                         : "memory", "cc");
}

static void steps(void) {
    static char signal_stack[256 * 1024];
    CHECK(sb_modules_init());
    /* Off the stack, some of which assembly uses without reserving it. */
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    sigaction(SIGTRAP,
              &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_ONSTACK},
              NULL);
    run_codec(arguments[0], 1, arguments[1], start_stepping);
    is_stepping = false;
    fact("tableless", tableless);
    fact("whole", whole);
    fact("wrong", wrong);
}

const scenario scenarios[] = {SCENARIO(steps), {NULL, NULL}};
