/* Nothing but the first is ever called. */
#include "serve/server.h"

const char *sb_server_absence(void) {
    return "that needs Linux, and a build with llhttp";
}

void sb_server_open(const sb_server_setup *setup) {
    (void)setup;
}

int sb_server_start(void) {
    return 0;
}

void sb_server_pause(void) {}
void sb_server_close(void) {}
void sb_server_turn_away(void) {}
void sb_server_wake(void) {}
