/* A function in assembly whose way back cannot be followed, with its table where a macro puts it.
 */
#include "host.h"
#include "stackbeat.h"

#ifdef WITHOUT_TABLE
#define TABLE(directive)
#else
#define TABLE(directive) directive "\n"
#endif
#ifdef IN_DEBUG_FRAME
__asm__(".cfi_sections .debug_frame");
#endif

typedef void work(int milliseconds);
void awkward(int milliseconds, work *callee);

/* It hides how far it moves the stack pointer, and has neither a type nor a size. */
/* clang-format off */
__asm__(".pushsection .text\n"
        "awkward:\n" TABLE(".cfi_startproc")
        "sub $24, %rsp\n" TABLE(".cfi_def_cfa_offset 32")
        "call *%rsi\n"
        "mov $12, %ecx\n"
        "lea (%rsp,%rcx,2), %rsp\n" TABLE(".cfi_def_cfa_offset 8")
        "ret\n" TABLE(".cfi_endproc")
        ".popsection");
/* clang-format on */

BURNER(warming)
BURNER(measured)

static NOINLINE void through(work *callee) {
    awkward(200, callee);
    __asm__ volatile("");
}

/* Tables are read from files once a sample has needed them. */
static void has_a_table(void) {
    through(warming);
    CHECK(stackbeat_flush() == STACKBEAT_OK);
    through(measured);
    __asm__ volatile("");
}

/* Each frame is long to follow, and its rule cannot be kept, since it depends on what is stored. */
void realigned(int depth, work *callee);
/* clang-format off */
__asm__(".pushsection .text\n"
        "realigned: mov %rsp, %rax\n sub $64, %rsp\n and $-64, %rsp\n mov %rax, (%rsp)\n"
        "dec %edi\n jz 1f\n call realigned\n .skip 4000, 0x90\n jmp 2f\n"
        "1: mov $200, %edi\n call *%rsi\n"
        "2: mov (%rsp), %rsp\n ret\n"
        ".popsection");
/* clang-format on */

static void is_costly_to_follow(void) {
    realigned(400, measured);
}

const scenario scenarios[] = {SCENARIO(is_costly_to_follow), SCENARIO(has_a_table), {NULL, NULL}};
