/* stackbeat_capture: the calling thread's stack. */
#include "modules/modules.h"
#include "stackbeat.h"
#include "unwind/walk.h"

#include <errno.h>

SB_NOINLINE size_t stackbeat_capture(uint64_t *addresses, size_t capacity) {
    if (!addresses || capacity == 0) return 0;
    const int saved_errno = errno;
    sb_modules_init();
    sb_walk walk = {.frames = addresses, .capacity = 1, .cursor.interrupted = true};
    sb_cursor *cursor = &walk.cursor;
    SB_STORE_REGISTERS(cursor->registers.value);
    cursor->registers.known = SB_PRESERVED_REGISTERS;
    cursor->stack = sb_stack_around(cursor->registers.value[SB_REG_SP]);

    /* Step over this function's own frame, then write over it. */
    sb_walk_finish(&walk);
    walk.depth = 0;
    walk.capacity = capacity;
    sb_walk_finish(&walk);

    for (size_t i = 0; i < walk.depth; i++) addresses[i] = sb_frame_address(addresses[i]) + 1;
    errno = saved_errno;
    return walk.depth;
}
