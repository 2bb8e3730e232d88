#include "os/limits.h"

#include <sys/resource.h>

static uint64_t soft(struct rlimit limit) {
    return limit.rlim_cur == RLIM_INFINITY ? UINT64_MAX : limit.rlim_cur;
}

uint64_t sb_limit_on(sb_resource resource) {
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    struct rlimit on_writable = limit;
    getrlimit(resource == SB_OPEN_FILES        ? RLIMIT_NOFILE
              : resource == SB_PENDING_SIGNALS ? RLIMIT_SIGPENDING
                                               : RLIMIT_AS,
              &limit);
    if (resource == SB_OPEN_FILES) return SB_MIN(soft(limit), SB_MOST_FILES);
    if (resource == SB_ADDRESS_SPACE) getrlimit(RLIMIT_DATA, &on_writable);
    return SB_MIN(soft(limit), soft(on_writable));
}
