/* os/limits.h: the process's limits on what we share with the host. */
#pragma once

#include "os/file.h"

typedef enum sb_resource { SB_ADDRESS_SPACE, SB_OPEN_FILES, SB_PENDING_SIGNALS } sb_resource;

/* A limit of our own, on the descriptors that our threads keep. */
#define SB_MOST_FILES 1024

/* UINT64_MAX if there is none. */
uint64_t sb_limit_on(sb_resource resource);

/* The last descriptors below the limit are for writing and pushing, and must not be held. */
static inline bool sb_file_is_in_the_way(sb_file file, uint64_t limit) {
    const uint64_t reserve = SB_MIN(limit / 2, 32);
    return file != SB_NO_FILE && (uint64_t)file < limit && (uint64_t)file >= limit - reserve;
}
