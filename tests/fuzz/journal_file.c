#include "base/little_endian.h"
#include "export/encode/otlp.h"
#include "export/encode/pprof.h"
#include "export/output_name.h"
#include "fuzz.h"
#include "journal/recovery.h"

#include <string.h>

static bool encode(void *unused, sb_route route, const sb_offer *offer) {
    (void)unused, (void)route;
    char name[SB_FILE_NAME_SIZE];
    sb_output_interval_name(offer->profile, offer->identity, false, name);
    if (strchr(name, '/')) __builtin_trap();
    sb_buffer bytes = {0};
    sb_pprof_encode(offer->profile, (sb_pprof_style){.process_labels = &offer->identity->user},
                    &bytes);
    sb_otlp_encode(offer->profile, (sb_otlp_style){.resource = &offer->identity->resource}, &bytes);
    sb_buffer_free(&bytes);
    return true;
}

/* Mutations keep the sizes of records far more often than their checksums. */
static void reseal(sb_buffer *file) {
    sb_journal_header header;
    if (sb_journal_header_read(file, &header) != SB_JOURNAL_WHOLE) return;
    for (size_t at = header.start; file->size - at >= SB_RECORD_HEAD_SIZE;) {
        const size_t size =
            SB_MIN(SB_RECORD_HEAD_SIZE + (size_t)sb_get_32(file->data + at), file->size - at);
        sb_record_seal(&(sb_buffer){file->data + at, size, size}, header.salt);
        at += size;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const sb_config settings = {.symbols = SB_SYMBOLS_NAMES, .debug_directories = ""};
    const sb_recovery how = {1U << SB_BY_FILE, encode, NULL,
                             .naming = sb_journal_naming_for(&settings, NULL)};
    sb_buffer file = {0};
    sb_buffer_append(&file, data, size);
    sb_buffer_shrink(&file);
    reseal(&file);
    sb_journal_read(&file, &how);
    sb_buffer_free(&file);
    return 0;
}
