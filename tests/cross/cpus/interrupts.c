/* Interrupts the load wherever it happens to be, and holds each walk against the load's own record.
 * Arguments: computing, handlers, blocked or garbage; and how many walks. Prints how many were
 * whole, cut short and wrong, at how many instructions they began, and at how many of those one was
 * cut. */
#include "../../seeded.h"
#include "code/modules.h"
#include "engine/linux/blocked_walk.h"
#include "load.h"
#include "os/linux/context.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

#define DEPTH 64
#define PLACE_BITS 65536

static bool as_if_blocked;
static volatile int walks;
static int whole, cut, wrong, places, places_cut;
static sb_registers interrupted;

/* Stands in for the kernel's report, which under an emulator is about the emulator. */
bool __wrap_sb_thread_blocked_at(sb_thread_id thread, uintptr_t *sp, uintptr_t *pc,
                                 bool *awaits_work);
bool __wrap_sb_thread_blocked_at(sb_thread_id thread, uintptr_t *sp, uintptr_t *pc,
                                 bool *awaits_work) {
    (void)thread;
    *awaits_work = false;
    *sp = interrupted.value[SB_REG_SP];
    *pc = interrupted.value[SB_REG_PC];
    /* It leaves out the instruction set. A stray signal outside a system call keeps that. */
    if (SB_MODE_BITS && SB_ENDS_THUMB_CALL(((const uint16_t *)(*pc & ~SB_MODE_BITS))[-1]))
        *pc &= ~SB_MODE_BITS;
    return true;
}

static bool has_every_caller(const sb_walk *walk) {
    size_t found = 0;
    for (size_t i = walk->depth; i-- > 1 && found < caller_count;)
        found += walk->frames[i] == (callers[found] & ~SB_MODE_BITS);
    return found == caller_count;
}

static void describe(const char *what, const sb_walk *walk) {
    printf("%s:", what);
    for (size_t i = 0; i < walk->depth; i++) {
        const uintptr_t address = sb_frame_address(walk->frames[i]);
        const sb_module *module = sb_modules_find_permanent(address);
        const char *name = module ? strrchr(module->image.path, '/') : NULL;
        printf(" %s+%" PRIxPTR, name ? name + 1 : "", address - (module ? module->image.bias : 0));
    }
    printf("\n");
}

/* Whether this is the first time that the set meets the interrupted instruction. */
static bool is_new_in(bool set[PLACE_BITS]) {
    bool *place = &set[interrupted.value[SB_REG_PC] % PLACE_BITS];
    const bool is_new = !*place;
    *place = true;
    return is_new;
}

static void judge(const sb_walk *walk, sb_walk_end end, bool is_true) {
    int *count = !is_true ? &wrong : end == SB_WALK_ROOT ? &whole : &cut;
    static bool visited[PLACE_BITS];
    static bool cut_at[PLACE_BITS];
    walks++;
    places += is_new_in(visited);
    places_cut += count == &cut && is_new_in(cut_at);
    if (++*count <= 8 && count != &whole) describe(is_true ? "cut" : "wrong", walk);
}

static void judge_blocked(const sb_walk *full) {
    static sb_thread thread;
    sb_frame frames[DEPTH];
    sb_waiting_stack seen = {.walk = {.frames = frames, .capacity = DEPTH}};
    sb_walk_blocked(&thread, &seen);
    const size_t depth = seen.walk.depth;
    judge(&seen.walk, seen.end,
          has_every_caller(full) &&
              (seen.end == SB_WALK_ROOT ? depth == full->depth : depth <= full->depth) &&
              memcmp(frames, full->frames, depth * sizeof *frames) == 0);
}

static void arm_timer(void) {
    const long microseconds = as_if_blocked ? 3000 : 30 + walks % 41;
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = microseconds}, NULL);
}

static void on_timer(int number, siginfo_t *info, void *context) {
    (void)number, (void)info;
    sb_frame frames[DEPTH];
    sb_walk walk = {.frames = frames, .capacity = DEPTH, .cursor.interrupted = true};
    sb_context_registers(context, &interrupted);
    walk.cursor.registers = interrupted;
    walk.cursor.stack = sb_stack_around(interrupted.value[SB_REG_SP]);
    const sb_walk_end end = sb_walk_finish(&walk);
    if (caller_count > 0 && as_if_blocked)
        judge_blocked(&walk);
    else if (caller_count > 0)
        judge(&walk, end, end != SB_WALK_ROOT || has_every_caller(&walk));
    arm_timer();
}

/* Starts anywhere in the C library, data and half instructions included, on a stack full of the
 * like. */
static int walk_garbage(long rounds) {
    static uintptr_t words[512];
    const sb_image *libc =
        &sb_modules_find_permanent(sb_function_code((uintptr_t)dlsym(RTLD_NEXT, "qsort")))->image;
    const uintptr_t low = (uintptr_t)words;
    uint64_t random = seed_random();
    size_t deepest = 0;
    for (long round = 0; round < rounds; round++) {
        sb_frame frames[8];
        sb_walk walk = {.frames = frames, .capacity = SB_COUNT_OF(frames)};
        walk.cursor = (sb_cursor){{.known = SB_ALL_REGISTERS},
                                  {low, low + sizeof words, 0, SB_STACK_COPY},
                                  .interrupted = round % 2};
        for (size_t i = 0; i < SB_COUNT_OF(words); i++)
            words[i] = i % 3 ? libc->start + random_below(&random, libc->end - libc->start)
                             : low + random_below(&random, sizeof words);
        memcpy(walk.cursor.registers.value, words + round % 3, sizeof walk.cursor.registers.value);
        walk.cursor.registers.value[SB_REG_PC] = words[1];
        walk.cursor.registers.value[SB_REG_SP] = low;
        sb_walk_finish(&walk);
        deepest = SB_MAX(deepest, walk.depth);
    }
    printf("fact deepest %zu\n", deepest);
    return 0;
}

int main(int argc, char **argv) {
    static char signal_stack[256 * 1024];
    static char output[64 * 1024];
    if (argc != 3 || !sb_modules_init()) return 2;
    if (strcmp(argv[1], "garbage") == 0) return walk_garbage(strtol(argv[2], NULL, 10));
    as_if_blocked = strcmp(argv[1], "blocked") == 0;
    void (*load)(void) = as_if_blocked                      ? wait_in_libc
                         : strcmp(argv[1], "handlers") == 0 ? compute_in_handlers
                                                            : compute;
    setvbuf(stdout, output, _IOFBF,
            sizeof output); /* so that the handler's printing needs no malloc */
    compute();
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    sigaction(SIGALRM,
              &(struct sigaction){.sa_sigaction = on_timer, .sa_flags = SA_SIGINFO | SA_ONSTACK},
              NULL);
    arm_timer();
    for (const long wanted = strtol(argv[2], NULL, 10); walks < wanted;) load();
    signal(SIGALRM, SIG_IGN);
    printf("fact whole %d\nfact cut %d\nfact wrong %d\n", whole, cut, wrong);
    printf("fact places %d\nfact places_cut %d\n", places, places_cut);
    return 0;
}
