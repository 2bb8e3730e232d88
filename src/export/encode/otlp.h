/* otlp.h: encodes a profile as an OTLP export request, which is also OTLP's file form. */
#pragma once

#include "config/config.h"
#include "profile/profile.h"

typedef struct sb_otlp_style {
    const sb_pairs *resource;
    bool gzip;
    unsigned omitted_columns; /* a bit for each */
    bool is_for_file;         /* which can have several values in a sample, as Pyroscope cannot */
} sb_otlp_style;

#define SB_OTLP_THREAD_ID "thread.id"

static inline bool sb_otlp_counts_samples(sb_kind kind) {
    return sb_kinds[kind].is_timed && sb_kinds[kind].otlp_column == 0;
}

/* Appends to `out`; false if memory ran out. */
bool sb_otlp_encode(const sb_profile *profile, sb_otlp_style style, sb_buffer *out);
