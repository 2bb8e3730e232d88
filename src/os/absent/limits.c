/* For the systems whose limits we do not read. */
#include "os/limits.h"

uint64_t sb_limit_on(sb_resource resource) {
    (void)resource;
    return UINT64_MAX;
}
