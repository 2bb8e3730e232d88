#include "code/jit/formats.h"
#include "fuzz.h"
#include "object/cfi.h"

static void take(void *ranges, const sb_jit_range *range) {
    sb_jit_range found;
    sb_eh_entry frames;
    sb_cfi_row row;
    if (sb_jit_ranges_add(ranges, range) &&
        sb_jit_ranges_find(ranges, range->start, range->time, SB_JIT_FRAMES, &found, &frames))
        sb_cfi_row_at(&frames, range->start, &row);
}

static void move(void *ranges, uintptr_t from, uintptr_t to, int64_t time) {
    take(ranges, &(sb_jit_range){to, from, time, .subjects = SB_JIT_NAME});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    sb_jit_ranges ranges = {0};
    sb_jit_reader reader = {take, move, &ranges, .now = SB_SECOND};
    const sb_slice bytes = {(const char *)data, size};
    const sb_unwind_tables section = {.start = (uintptr_t)data, .end = (uintptr_t)data + size};
    sb_read_perf_map(&reader, bytes);
    sb_read_jitdump(&reader, bytes);
    sb_read_frames(&reader, &section, section.start, false);
    sb_jit_reader_reset(&reader);
    sb_jit_ranges_free(&ranges);
    return 0;
}
