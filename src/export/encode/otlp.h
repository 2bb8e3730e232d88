/* otlp.h: encodes a profile as an OTLP export request, which is also OTLP's file form. */
#pragma once

#include "config/config.h"
#include "profile/profile.h"

typedef struct sb_otlp_style {
    const sb_pairs *resource;
    bool gzip;
    unsigned omitted_columns; /* a bit for each */
} sb_otlp_style;

/* Appends to `out`; false if memory ran out. */
bool sb_otlp_encode(const sb_profile *profile, sb_otlp_style style, sb_buffer *out);
