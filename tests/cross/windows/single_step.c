/* Stops at every instruction of some work, and requires the unwinder to find exactly the return
 * addresses that the calls so far have pushed. Linked with the static library. */
#include "code/modules.h"
#include "os/windows/registers.h"
#include "stackbeat.h"
#include "unwind/walk.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TRAP_FLAG 0x100
#define DEPTH 128

void odd_frames(void);

static struct { uintptr_t address, slot; } calls[DEPTH];
static size_t call_count;
static size_t outer_depth; /* of the frames from main to the root */
static uintptr_t last_pc, last_sp;
static volatile bool is_tracing;
static unsigned steps, wrong;
static volatile unsigned sink;

/* A call is a step that has pushed an address just past the last instruction, and gone elsewhere.
 */
static void follow_calls(uintptr_t pc, uintptr_t sp) {
    const uintptr_t top = sb_load_word(sp);
    while (call_count > 0 && sp > calls[call_count - 1].slot) call_count--;
    if (sp == last_sp - sizeof sp && top > last_pc && top - last_pc <= 8 && pc != top) {
        calls[call_count].address = top;
        calls[call_count++].slot = sp;
    }
    last_pc = pc;
    last_sp = sp;
}

static bool is_walked_right(const CONTEXT *context) {
    sb_frame frames[DEPTH];
    sb_walk walk = {.cursor = {sb_registers_from(context), sb_stack_around(context->Rsp), true},
                    .frames = frames,
                    .capacity = DEPTH};
    if (sb_walk_finish(&walk) != SB_WALK_ROOT || walk.depth != call_count + outer_depth)
        return false;
    for (size_t i = 0; i < call_count; i++)
        if (sb_frame_address(frames[call_count - i]) + 1 != calls[i].address) return false;
    return true;
}

static LONG CALLBACK on_trap(EXCEPTION_POINTERS *trap) {
    CONTEXT *context = trap->ContextRecord;
    const DWORD code = trap->ExceptionRecord->ExceptionCode;
    if (code != EXCEPTION_SINGLE_STEP && code != EXCEPTION_ILLEGAL_INSTRUCTION)
        return EXCEPTION_CONTINUE_SEARCH;
    if (code == EXCEPTION_ILLEGAL_INSTRUCTION) context->Rip += 2;
    follow_calls(context->Rip, context->Rsp);
    steps++;
    if (!is_walked_right(context) && wrong++ < 20)
        fprintf(stderr, "wrong at %p\n", (void *)context->Rip);
    if (is_tracing) context->EFlags |= TRAP_FLAG;
    return EXCEPTION_CONTINUE_EXECUTION;
}

static int compare(const void *left, const void *right) {
    return strcmp(left, right);
}

static SB_NOINLINE void large_frame(void) {
    volatile char padding[3000];
    char words[8][16];
    for (unsigned i = 0; i < 8; i++) snprintf(words[i], 16, "%g", 1.0 / (i * 5 % 8 + 1));
    qsort(words, 8, sizeof *words, compare);
    padding[sink % sizeof padding] = words[0][0];
    odd_frames();
    sink += (unsigned)padding[sink % sizeof padding];
}

/* Needs its caller's frame pointer, which odd_frames saves by a move. */
static SB_NOINLINE void aligned_frame(void) {
    _Alignas(64) volatile char padding[64];
    padding[0] = (char)(__builtin_frame_address(0) != NULL);
    odd_frames();
    large_frame();
    sink += (unsigned)padding[0];
}

/* What stackbeat_capture does under MSVC. */
static SB_NOINLINE bool stores_own_registers(void) {
    sb_frame frames[DEPTH];
    sb_walk walk = {.frames = frames, .capacity = DEPTH, .cursor.interrupted = true};
    sb_store_registers(walk.cursor.registers.value);
    walk.cursor.registers.known = SB_PRESERVED_REGISTERS;
    walk.cursor.stack = sb_stack_around(walk.cursor.registers.value[SB_REG_SP]);
    return sb_walk_finish(&walk) == SB_WALK_ROOT &&
           sb_frame_address(frames[1]) + 1 == SB_RETURN_ADDRESS();
}

int main(void) {
    uint64_t outer[DEPTH];
    outer_depth = stackbeat_capture(outer, DEPTH);
    const bool stores = stores_own_registers();
    aligned_frame(); /* so that nothing is set up on first use while it is traced */
    AddVectoredExceptionHandler(1, on_trap);
    is_tracing = true;
    __asm__ volatile("ud2" ::: "memory");
    aligned_frame();
    is_tracing = false;
    printf("fact steps %u\nfact wrong %u\nfact stores_registers %d\n", steps, wrong, stores);
    return 0;
}
