/* For the systems on which no C library call is wrapped. */
#include "host/system.h"

void sb_host_redirect_calls(void) {}

/* The host would see our handler. */
bool sb_host_watch_fatal_signals(void) {
    return false;
}

/* A program's own malloc never becomes ours there. */
bool sb_host_allocator_is_shareable(void) {
    return true;
}
