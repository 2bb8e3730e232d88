/* Stacks that are deep, small, foreign or corrupt, and code that has no unwind table. */
#include "host.h"

#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <ucontext.h>

#define PAGE ((size_t)4096)

BURNER(work)

/* NOLINTNEXTLINE(misc-no-recursion) */
static NOINLINE void descend(int levels) {
    if (levels > 1)
        descend(levels - 1);
    else
        work(300);
    __asm__ volatile("");
}

static void deep(void) {
    descend((int)strtol(arguments[0], NULL, 10));
}

/* Ends at the returned address + size, with inaccessible pages on both sides. */
static char *guarded_stack(size_t size) {
    const size_t usable = (size + PAGE - 1) / PAGE * PAGE;
    char *pages = mmap(NULL, usable + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && mprotect(pages + PAGE, usable, PROT_READ | PROT_WRITE) == 0);
    return pages + PAGE;
}

static ucontext_t scheduler;
static ucontext_t fiber;
static int64_t fiber_time;

/* Leaves less of the 16 KB than the kernel's signal frame alone would need. */
static NOINLINE void fiber_body(void) {
    volatile char ballast[15 * 1024];
    ballast[0] = 1;
    for (int i = 0; i < 5000; i++) {
        fiber_time += spin(MILLISECOND / 10);
        swapcontext(&fiber, &scheduler);
    }
    CHECK(ballast[0] == 1);
}

static void *run_fiber(void *unused) {
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = guarded_stack(4 * PAGE), .ss_size = 4 * PAGE};
    fiber.uc_link = &scheduler;
    makecontext(&fiber, fiber_body, 0);
    for (int i = 0; i <= 5000; i++) swapcontext(&scheduler, &fiber);
    return unused;
}

static void fibers(void) {
    run_fiber(NULL);
    run_thread(run_fiber);
    fact("fiber_body", fiber_time);
}

static void *working_thread(void *unused) {
    fact("working_thread", spin(300 * MILLISECOND));
    __asm__ volatile("");
    return unused;
}

static void smallest_thread_stack(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    CHECK(pthread_create(&thread, &attributes, working_thread, NULL) == 0);
    pthread_join(thread, NULL);
}

static stack_t install_signal_stack(size_t size) {
    stack_t wanted = {.ss_sp = guarded_stack(size), .ss_size = size};
    stack_t seen;
    CHECK(sigaltstack(&wanted, &seen) == 0 && seen.ss_flags == SS_DISABLE);
    CHECK(sigaltstack(NULL, &seen) == 0 && seen.ss_sp == wanted.ss_sp && seen.ss_size == size);
    return wanted;
}

/* A kernel before 5.14 does not say, and then it may be as large as with AVX-512. */
static size_t signal_frame_size(void) {
    return getauxval(AT_MINSIGSTKSZ) ? getauxval(AT_MINSIGSTKSZ) : 3632;
}

/* The argument is the room beyond the kernel's own signal frame; it may be negative. */
static void small_signal_stack(void) {
    const long size = (long)signal_frame_size() + strtol(arguments[0], NULL, 10);
    install_signal_stack(size < 2048 ? 2048 : (size_t)size);
    work(400);
}

static stack_t own_stack;
static int64_t handler_time;

static NOINLINE void busy_handler(int number) {
    CHECK((size_t)((char *)&number - (char *)own_stack.ss_sp) < own_stack.ss_size ||
          !own_stack.ss_sp);
    handler_time += spin(20 * MILLISECOND);
}

static NOINLINE void raise_signals(int flags) {
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = busy_handler, .sa_flags = flags},
                    NULL) == 0);
    for (int i = 0; i < 25; i++) raise(SIGUSR1);
    fact("busy_handler", handler_time);
    __asm__ volatile("");
}

static void in_handler(void) {
    raise_signals(0);
}

static void in_handler_on_roomy_stack(void) {
    own_stack = install_signal_stack(32 * PAGE);
    raise_signals(SA_ONSTACK);
}

/* Room for one sample, or for the host's handler, but not for both. */
static void in_handler_on_tight_stack(void) {
    own_stack = install_signal_stack(signal_frame_size() + 3200);
    raise_signals(SA_ONSTACK);
}

/* Counts down from its first argument with the second in rbp, and has no unwind table. */
void spin_with_rbp(uint64_t rounds, uintptr_t rbp);
/* The same, but it hides how far it moves the stack pointer. */
void spin_obscurely(uint64_t rounds, uintptr_t rbp);
/* The same, with a table that puts its caller's frame at that address. */
void spin_with_wrong_table(uint64_t rounds, uintptr_t rbp);
#ifdef __x86_64__
__asm__(".text\n.type spin_with_rbp, @function\nspin_with_rbp:\n"
        "xchg %rsi, %rbp\n1: dec %rdi\njnz 1b\nxchg %rsi, %rbp\nret\n"
        ".size spin_with_rbp, . - spin_with_rbp\n"
        ".type spin_obscurely, @function\nspin_obscurely:\n"
        "xchg %rsi, %rbp\n1: dec %rdi\njnz 1b\nxchg %rsi, %rbp\nlea (%rsp,%rdi), %rsp\nret\n"
        ".size spin_obscurely, . - spin_obscurely\n"
        ".type spin_with_wrong_table, @function\nspin_with_wrong_table:\n.cfi_startproc\n"
        ".cfi_def_cfa %rsi, 16\n1: dec %rdi\njnz 1b\nret\n.cfi_endproc\n"
        ".size spin_with_wrong_table, . - spin_with_wrong_table\n");
/* push rbp; mov rbp, rsp; 1: dec rdi; jnz 1b; pop rbp; ret */
static const uint8_t countdown[] = {0x55, 0x48, 0x89, 0xE5, 0x48, 0xFF,
                                    0xCF, 0x75, 0xFB, 0x5D, 0xC3};
#else /* arm64, which has a link register to hide too */
__asm__(".text\n.type spin_with_rbp, @function\nspin_with_rbp:\n"
        "mov x2, x29\nmov x29, x1\n1: subs x0, x0, 1\nb.ne 1b\nmov x29, x2\nret\n"
        ".size spin_with_rbp, . - spin_with_rbp\n"
        ".type spin_obscurely, @function\nspin_obscurely:\n"
        "mov x2, x29\nmov x29, x1\n1: subs x0, x0, 1\nb.ne 1b\nmov x29, x2\nadd sp, sp, x0\nret\n"
        ".size spin_obscurely, . - spin_obscurely\n"
        ".type spin_with_wrong_table, @function\nspin_with_wrong_table:\n.cfi_startproc\n"
        ".cfi_def_cfa x1, 16\n.cfi_offset x30, -8\n1: subs x0, x0, 1\nb.ne 1b\nret\n.cfi_endproc\n"
        ".size spin_with_wrong_table, . - spin_with_wrong_table\n");
/* stp x29, x30, [sp, -16]!; mov x29, sp; 1: subs x0, x0, 1; b.ne 1b; ldp x29, x30, [sp], 16; ret */
static const uint32_t countdown[] = {0xA9BF7BFD, 0x910003FD, 0xF1000400,
                                     0x54FFFFE1, 0xA8C17BFD, 0xD65F03C0};
#endif

static void junk_frames(void) {
    uintptr_t circle[2] = {(uintptr_t)circle, 0x1234};
    const uintptr_t unreadable = (uintptr_t)guarded_stack(PAGE) - PAGE;
    const uintptr_t junk[] = {
        0, 1, unreadable, (uintptr_t)circle, UINTPTR_MAX - 7, UINT64_C(1) << 63};
    allowance time = allow(600 * MILLISECOND);
    for (size_t i = 0; remains(&time); i++) {
        spin_with_rbp(1000000, junk[i % 6]);
        spin_obscurely(1000000, junk[i % 6]);
        spin_with_wrong_table(1000000, junk[i % 6]);
    }
}

/* As a JIT makes it: in anonymous memory, with a frame pointer. */
static NOINLINE void generated_code(void) {
    void *page = guarded_stack(PAGE);
    memcpy(page, countdown, sizeof countdown);
    __builtin___clear_cache(page, (char *)page + sizeof countdown);
    CHECK(mprotect(page, PAGE, PROT_READ | PROT_EXEC) == 0);
    allowance time = allow(500 * MILLISECOND);
    while (remains(&time)) ((void (*)(uint64_t))page)(1000000);
    fact("generated_code", spent(&time));
    __asm__ volatile("");
}

static NOINLINE void in_vdso(void) {
    allowance time = allow(500 * MILLISECOND);
    while (remains(&time))
        for (int i = 0; i < 10000; i++) read_clock(CLOCK_MONOTONIC);
    fact("in_vdso", spent(&time));
    __asm__ volatile("");
}

const scenario scenarios[] = {SCENARIO(deep),
                              SCENARIO(fibers),
                              SCENARIO(smallest_thread_stack),
                              SCENARIO(small_signal_stack),
                              SCENARIO(in_handler),
                              SCENARIO(in_handler_on_roomy_stack),
                              SCENARIO(in_handler_on_tight_stack),
                              SCENARIO(junk_frames),
                              SCENARIO(generated_code),
                              SCENARIO(in_vdso),
                              {NULL, NULL}};
