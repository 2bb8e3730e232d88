/* stackbeat_capture: the calling thread's stack. */
#include "code/modules.h"
#include "stackbeat.h"
#include "unwind/trace.h"

#include <errno.h>

SB_NOINLINE static void finish(sb_walk *walk) {
    const int saved_errno = errno;
    size_t kept = walk->depth;
    sb_walk_finish(walk);
    for (size_t i = kept; i < walk->depth; i++)
        if (sb_frame_tag(walk->frames[i]) != SB_MARKER_TAG)
            walk->frames[kept++] = sb_frame_address(walk->frames[i]) + 1;
    walk->depth = kept;
    errno = saved_errno;
}

static void run(sb_walk *walk, size_t capacity) {
    walk->depth = 0;
    walk->capacity = capacity;
    if (!(SB_HAS_TRACES && sb_trace_follow(walk)) && walk->depth < capacity) finish(walk);
}

SB_NOINLINE size_t stackbeat_capture(uint64_t *addresses, size_t capacity) {
    if (!addresses || capacity == 0) return 0;
    const int saved_errno = errno;
    sb_modules_init();
    sb_walk walk; /* clearing it would take as long as ten frames */
    sb_cursor *cursor = &walk.cursor;
    cursor->registers.value[SB_REG_SP] = 0; /* for the analyzer, which cannot read assembly */
    SB_STORE_REGISTERS(cursor->registers.value);
    cursor->registers.known = SB_PRESERVED_REGISTERS;
    cursor->stack = sb_stack_around(cursor->registers.value[SB_REG_SP]);
    cursor->interrupted = true;
    cursor->code_copies = NULL;
    walk.frames = addresses;
    walk.history = NULL;
    errno = saved_errno;

    /* Step over this function's own frame, then write over it. */
    run(&walk, 1);
    run(&walk, capacity);
    return walk.depth;
}
