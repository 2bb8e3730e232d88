/* For the systems where we know nothing of the process's surroundings. */
#include "os/process.h"

void sb_container_id(char out[SB_CONTAINER_ID_SIZE]) {
    out[0] = '\0';
}

bool sb_ancestor_has_thread(const char *name) {
    (void)name;
    return false;
}

const char *sb_program_command(void) {
    return "";
}
