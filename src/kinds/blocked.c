#include "kinds/blocked.h"

#include "base/tasks.h"
#include "os/clock.h"

bool sb_read_blocked(const sb_engine *engine, sb_thread *thread, int64_t cpu,
                     sb_blocked_stack *out) {
    sb_waiting_stack *found = &out->found;
    *found =
        (sb_waiting_stack){.walk = {.frames = out->frames, .capacity = SB_MAX_DEPTH}, .cpu = cpu};
    const bool waits_for_us = thread->id == sb_thread_waiting_for_us;
    if (waits_for_us || !engine->read_waiting(thread, found)) {
        found->awaits_work = waits_for_us;
        return false;
    }
    sb_finish_frames(&found->walk, found->end, true,
                     found->walk.has_generated_code ? sb_clock_now() : 0);
    out->depth = found->walk.depth;
    return true;
}
