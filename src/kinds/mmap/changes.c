#include "kinds/mmap/changes.h"

#include "arch/registers.h"
#include "base/tasks.h"
#include "code/modules.h"

#include <errno.h>

#define MOST_EARLY 128

atomic_bool sb_mappings_are_wanted = true;
atomic_bool sb_mappings_were_lost;
static atomic_bool is_armed;

static struct early {
    uintptr_t address, old_address, caller;
    size_t size;
    sb_mapping_change change;
    atomic_bool is_written;
} early[MOST_EARLY];
static atomic_uint early_count;

/* What has been mapped since the list ended could be anywhere. */
static void end_early(void) {
    early_count = MOST_EARLY + 1;
    sb_mappings_are_wanted = is_armed;
}

void sb_mappings_arm(bool is_on) {
    is_armed = is_on;
    sb_mappings_are_wanted = is_on || early_count < MOST_EARLY;
}

static bool is_own_code(uintptr_t caller) {
    const sb_module *ours =
        sb_modules_find_permanent(sb_function_code((uintptr_t)sb_mappings_tell));
    return ours && !ours->image.is_program && sb_module_holds(ours, caller);
}

static sb_event_sample event_of(sb_mapping_change change, uintptr_t address, size_t size,
                                uintptr_t old_address) {
    return (sb_event_sample){SB_MMAP, change, address, (int64_t)old_address,
                             .amount = (int64_t)size};
}

SB_NOINLINE void sb_mappings_tell(sb_mapping_change change, uintptr_t address, size_t size,
                                  uintptr_t old_address, uintptr_t caller) {
    if (change == SB_MAPPED && (sb_thread_is_ours() || (is_armed && is_own_code(caller))))
        change = SB_MAPPED_BY_US;
    const sb_event_sample event = event_of(change, address, size, old_address);
    if (is_armed) {
        const int saved_errno = errno;
        const bool needs_stack = change == SB_MAPPED || change == SB_MOVED;
        if (!(needs_stack ? sb_record_here(&event, caller) : sb_record_bare(&event)) && is_armed)
            sb_mappings_were_lost = true;
        errno = saved_errno;
        return;
    }
    const unsigned place = early_count++;
    if (place >= MOST_EARLY) end_early();
    if (place >= MOST_EARLY) return;
    early[place] = (struct early){address, old_address, caller, size, change, false};
    early[place].is_written = true;
}

void sb_mappings_replay_early(void (*visit)(const sb_event_sample *change, uintptr_t caller)) {
    const bool is_whole = early_count <= MOST_EARLY;
    for (const struct early *at = early; is_whole && at < early + MOST_EARLY && at->is_written;
         at++) {
        const bool is_ours = at->change == SB_MAPPED && is_own_code(at->caller);
        const sb_event_sample event = event_of(is_ours ? SB_MAPPED_BY_US : at->change, at->address,
                                               at->size, at->old_address);
        visit(&event, at->caller);
    }
    end_early();
}
