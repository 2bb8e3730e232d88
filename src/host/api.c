/* The control calls of the public API. stackbeat_start is with each system's events. */
#include "base/version.h"
#include "runtime/caller.h"
#include "runtime/lifecycle.h"

const char *stackbeat_version(void) {
    return SB_VERSION;
}

stackbeat_status stackbeat_configure(const char *name, const char *value) {
    const sb_caller caller = sb_caller_save();
    const stackbeat_status status = sb_config_override(name, value);
    sb_caller_restore(caller);
    return status;
}

stackbeat_status stackbeat_flush(void) {
    return sb_lifecycle_flush();
}

stackbeat_status stackbeat_save_recent(const char *path, uint32_t milliseconds) {
    return sb_lifecycle_save_recent(path, milliseconds * SB_MILLISECOND);
}

stackbeat_status stackbeat_stop(void) {
    return sb_lifecycle_stop();
}
