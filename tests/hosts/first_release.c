/* A program as it was written for release 1.0.0. The test builds it with that release's header. */
#include "host.h"
#include "stackbeat.h"

#include <string.h>

BURNER(work)

static void uses_every_call(void) {
    uint8_t trace[16] = {1};
    uint8_t span[8] = {2};
    uint64_t addresses[4];
    CHECK(strncmp(stackbeat_version(), "1.", 2) == 0 && stackbeat_last_error()[0] == '\0');
    CHECK(stackbeat_configure("output", "cpu.pb.gz") == STACKBEAT_OK);
    CHECK(stackbeat_start() == STACKBEAT_OK && stackbeat_thread_register() == STACKBEAT_OK);
    const stackbeat_labels none = stackbeat_label_set("route", "/cart");
    stackbeat_span_set(trace, span);
    work(200);
    span[0] = 0;
    stackbeat_span_get(trace, span);
    CHECK(span[0] == 2 && none == STACKBEAT_NO_LABELS);
    const stackbeat_labels current = stackbeat_labels_current();
    CHECK(current != none && stackbeat_labels_attach(none) == current);
    stackbeat_heap_allocated(trace, sizeof trace);
    stackbeat_heap_freed(trace);
    CHECK(stackbeat_capture(addresses, 4) >= 3);
    CHECK(stackbeat_flush() == STACKBEAT_OK && stackbeat_counter(STACKBEAT_PROFILES_SENT) == 1);
    CHECK(stackbeat_stop() == STACKBEAT_OK);
}

const scenario scenarios[] = {SCENARIO(uses_every_call), {NULL, NULL}};
