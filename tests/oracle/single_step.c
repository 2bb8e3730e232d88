/* Runs real code one instruction at a time, and compares our unwinder with libgcc's at each.
 * Argument: a build of the test plugin. */
#include "code/modules.h"
#include "os/linux/context.h"
#include "unwind/walk.h"

#include <alloca.h>
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unwind.h>

#define DEPTH 64
#define TRAP_FLAG 0x100

typedef struct trace {
    uintptr_t frames[DEPTH];
    size_t depth;
} trace;

static long steps, stub_steps, mismatches;
static volatile bool stepping;
static trace stub_callers; /* ours, from a linker's stub that libgcc has no table for */

typedef struct oracle {
    uintptr_t interrupted;
    trace found;
} oracle;

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *argument) {
    oracle *state = argument;
    int is_exact = 0;
    const uintptr_t address = _Unwind_GetIPInfo(context, &is_exact);
    const bool past_handler = state->found.depth > 0 || (is_exact && address == state->interrupted);
    if (past_handler && address != 0 && state->found.depth < DEPTH)
        state->found.frames[state->found.depth++] = address - (is_exact ? 0 : 1);
    return _URC_NO_REASON;
}

static trace our_trace(const ucontext_t *context, bool *reached_root) {
    sb_frame frames[DEPTH];
    sb_walk walk = {.frames = frames, .capacity = DEPTH, .cursor.interrupted = true};
    sb_context_registers(context, &walk.cursor.registers);
    walk.cursor.stack = sb_stack_around(walk.cursor.registers.value[SB_REG_SP]);
    *reached_root = sb_walk_run(&walk) == SB_WALK_ROOT;
    trace found = {.depth = walk.depth};
    for (size_t i = 0; i < walk.depth; i++) found.frames[i] = sb_frame_address(frames[i]);
    return found;
}

static void compare_callers(const trace *ours, const trace *expected) {
    if (ours->depth == expected->depth &&
        memcmp(ours->frames + 1, expected->frames + 1, (ours->depth - 1) * sizeof(uintptr_t)) == 0)
        return;
    Dl_info place = {0};
    dladdr((void *)ours->frames[0], &place);
    if (mismatches++ < 10)
        printf("at %s+%#zx: %zu frames, expected %zu\n", place.dli_fname,
               (size_t)(ours->frames[0] - (uintptr_t)place.dli_fbase), ours->depth,
               expected->depth);
}

static void on_trap(int number, siginfo_t *info, void *argument) {
    (void)number, (void)info;
    ucontext_t *context = argument;
    if (!stepping) context->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
    oracle expected = {.interrupted = (uintptr_t)context->uc_mcontext.gregs[REG_RIP]};
    _Unwind_Backtrace(note_frame, &expected);
    bool reached_root = false;
    const trace ours = our_trace(context, &reached_root);
    steps++;
    mismatches += !reached_root;
    /* A stub has the same callers as the instruction that follows it. */
    const bool in_stub = expected.found.depth == 1;
    if (stub_callers.depth > 0) compare_callers(&stub_callers, in_stub ? &ours : &expected.found);
    stub_callers = in_stub ? ours : (trace){0};
    stub_steps += in_stub;
    if (!in_stub) compare_callers(&ours, &expected.found);
}

SB_NOINLINE static void start_stepping(void) {
    stepping = true;
    __asm__ volatile("pushf\n.cfi_adjust_cfa_offset 8\norl $0x100, (%%rsp)\npopf\n"
                     ".cfi_adjust_cfa_offset -8" ::
                         : "memory", "cc");
}

static int compare_numbers(const void *left, const void *right) {
    return *(const int *)left - *(const int *)right;
}

SB_NOINLINE static void use_libc(void) {
    int numbers[40];
    char text[128];
    struct timespec now;
    for (int i = 0; i < 40; i++) numbers[i] = i * 37 % 41;
    qsort(numbers, 40, sizeof *numbers, compare_numbers);
    clock_gettime(CLOCK_MONOTONIC, &now);
    snprintf(text, sizeof text, "%d %s %g", numbers[3], "text", pow(1.5, (double)numbers[7]));
    char *volatile copy = strdup(text);
    numbers[0] = (int)strtod(copy, NULL);
    free(copy);
}

/* Over-aligned and of variable size, so the frame is found through an expression. */
SB_NOINLINE static void on_realigned_stack(size_t size) {
    _Alignas(128) volatile char aligned[128];
    volatile char *variable = alloca(size);
    aligned[0] = variable[0] = 1;
    use_libc();
    variable[1] = aligned[0];
}

static void on_signal(int number) {
    (void)number;
    start_stepping(); /* the kernel turns it off for a handler */
    use_libc();
}

static int64_t called_from_plugin(int64_t value) {
    use_libc();
    return value;
}

int main(int argc, char **argv) {
    static char signal_stack[256 * 1024];
    void *plugin = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!plugin || !sb_modules_init()) return 2;
    int64_t (*const *entry)(int64_t(*)(int64_t), int64_t) = dlsym(plugin, "plugin_entry");
    if (!sb_modules_discover((uintptr_t)*entry, true)) return 2;
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);

    start_stepping();
    use_libc(); /* the first calls go through the lazy binder */
    on_realigned_stack((size_t)argc * 24);
    raise(SIGUSR1);
    raise(SIGUSR2);
    (*entry)(called_from_plugin, 0);
    stepping = false;

    printf("%ld instructions, %ld of them without a table, %ld mismatches\n", steps, stub_steps,
           mismatches);
    return mismatches == 0 && steps > 20000 ? 0 : 1;
}
