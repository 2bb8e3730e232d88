/* The public calls for a program's own JIT. */
#include "base/log.h"
#include "code/jit/jit.h"
#include "os/clock.h"
#include "runtime/caller.h"
#include "stackbeat.h"

static stackbeat_status announce(const void *start, size_t size, const char *name) {
    const sb_caller caller = sb_caller_save();
    const sb_jit_range range = {(uintptr_t)start, size, sb_clock_now(), SB_JIT_NAME,
                                .name = sb_slice_of(name)};
    const bool is_valid = start && size - 1 < SB_JIT_LARGEST_RANGE && range.start < 0 - size;
    const bool is_added = is_valid && sb_jit_add(&range);
    if (!is_added)
        sb_log(SB_LOG_ERROR, "cannot record %zu bytes of code at %p: %s", size, start,
               is_valid ? "out of memory" : "expected an address and from 1 byte to 256 MB");
    sb_caller_restore(caller);
    return is_added ? STACKBEAT_OK : is_valid ? STACKBEAT_ERR_RESOURCES : STACKBEAT_ERR_INVALID;
}

stackbeat_status stackbeat_code_name(const void *start, size_t size, const char *name) {
    if (name && name[0]) return announce(start, size, name);
    const sb_caller caller = sb_caller_save();
    sb_log(SB_LOG_ERROR, "cannot name the code at %p: the name is empty", start);
    sb_caller_restore(caller);
    return STACKBEAT_ERR_INVALID;
}

stackbeat_status stackbeat_code_retire(const void *start, size_t size) {
    return announce(start, size, "");
}
