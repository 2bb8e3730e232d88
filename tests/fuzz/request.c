#include "fuzz.h"
#include "serve/linux/admission.h"
#include "serve/linux/routes.h"

#include <string.h>

static unsigned count_children(void) {
    return 2;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const sb_vitals vitals;
    static const sb_config config = {.service = "shop", .listen_token = "sesame", .hz = 99};
    sb_asking asking;
    sb_asking_init(&asking);
    sb_response responses[3] = {sb_asking_read(&asking, (const char *)data, size / 2)};
    if (!responses[0].status)
        responses[0] = sb_asking_read(&asking, (const char *)data + size / 2, size - size / 2);
    if (asking.is_complete) {
        sb_wish wish;
        responses[1] = sb_admit_request(&asking, SB_LOOPBACK, &config);
        responses[2] = sb_route_request(
            &asking,
            &(sb_server_setup){&config, .vitals = &vitals, .count_children = count_children},
            &wish);
        if (!responses[2].status &&
            (wish.duration > SB_LONGEST_WINDOW || wish.hz > SB_HIGHEST_REQUESTED_HZ))
            __builtin_trap();
    }
    for (size_t i = 0; i < SB_COUNT_OF(responses); i++) {
        const sb_buffer *body = &responses[i].body;
        if (responses[i].status && strstr(responses[i].type, "html") &&
            memmem(body->data, body->size, "<script", strlen("<script")))
            __builtin_trap();
        sb_buffer_free(&responses[i].body);
    }
    sb_asking_free(&asking);
    return 0;
}
