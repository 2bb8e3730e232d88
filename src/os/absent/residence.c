#include "os/residence.h"

#include "os/memory.h"

int64_t sb_resident_anonymous(void) {
    return 0;
}

bool sb_areas_visit(void (*visit)(void *context, const sb_area *area), void *context) {
    (void)visit, (void)context;
    return false;
}

int64_t sb_resident_between(uintptr_t start, uintptr_t end) {
    (void)start, (void)end;
    return 0;
}

size_t sb_page_size(void) {
    return SB_PROBE_SPAN;
}

void sb_image_pages_visit(void (*visit)(void *context, uintptr_t start, uintptr_t end,
                                        bool is_ours),
                          void *context) {
    (void)visit, (void)context;
}
