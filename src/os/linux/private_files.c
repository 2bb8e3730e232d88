#include "os/file.h"
#include "os/linux/calls.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_bool is_private;

bool sb_files_make_private(void) {
    /* Keep no copy of any host descriptor: a pipe's reader would never see its end. */
    bool done = sb_close_range(0U, ~0U, SB_CLOSE_RANGE_UNSHARE) == 0;
    /* Occupy the standard numbers, so that a library's stray message cannot land in a profile. */
    for (int number = 0; done && number <= STDERR_FILENO; number++)
        if (open("/", O_PATH | O_CLOEXEC) < 0) break;
    atomic_store(&is_private, done);
    return done;
}

bool sb_files_are_private(void) {
    return atomic_load(&is_private);
}
