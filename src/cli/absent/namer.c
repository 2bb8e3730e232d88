/* For the systems whose own code is not ELF, which is the only kind of debug file that is read. */
#include "cli/read/namer.h"

#include "cli/read/debuginfod.h"

const char *sb_namer_problem(void) {
    return "only the command on Linux reads debug files";
}

void sb_namer_want(sb_namer *self, const sb_code_place *place, bool is_nameless) {
    (void)self, (void)place, (void)is_nameless;
}

void sb_namer_resolve(sb_namer *self) {
    (void)self;
}

bool sb_namer_find(const sb_namer *self, const sb_code_place *place, sb_location *out) {
    (void)self, (void)place, (void)out;
    return false;
}

void sb_namer_free(sb_namer *self) {
    (void)self;
}

bool sb_debuginfod_open(void) {
    return false;
}

bool sb_debuginfod_fetch(const char *build_id, const char *for_path, char out[SB_PATH_MAX]) {
    (void)build_id, (void)for_path;
    out[0] = '\0';
    return false;
}

void sb_debuginfod_close(void) {}
