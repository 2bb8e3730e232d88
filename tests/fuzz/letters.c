#include "children/letter.h"
#include "children/reader.h"
#include "code/modules.h"
#include "export/encode/pprof.h"
#include "fuzz.h"
#include "runtime/resolve.h"

static void ignore(void *context, const sb_child_report *report) {
    (void)context, (void)report;
}

static void adopt(void *tally, sb_child_sample *sample) {
    sb_tally_adopt(tally, sample, sample->values);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const sb_entry_head head = {SB_ENTRY_REPORT, sizeof(sb_child_report)};
    sb_buffer letters = {0};
    sb_buffer_append(&letters, &head, sizeof head);
    sb_buffer_extend(&letters, sb_align_up(head.size, 8));
    sb_buffer_append(&letters, data, size);
    sb_buffer_shrink(&letters);
    sb_modules_init();
    sb_tally tally = {.kind = SB_HEAP, .period = 1};
    sb_letters_read(&letters, &(sb_letter_visitor){ignore, adopt, &tally});

    sb_symbolizer symbolizer;
    sb_profile profile;
    sb_symbolizer_init(&symbolizer, SB_SYMBOLS_NAMES, 0, "");
    sb_resolve_tally(&tally, &symbolizer, (sb_omissions){0}, &profile);
    sb_pprof_encode(&profile, (sb_pprof_style){0}, &letters);
    sb_profile_free(&profile);
    sb_symbolizer_free(&symbolizer);
    sb_tally_free(&tally);
    sb_buffer_free(&letters);
    sb_modules_next_interval();
    return 0;
}
