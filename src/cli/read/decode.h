/* decode.h: reads one untrusted profile: pprof, OTLP or folded text, gzipped or not. */
#pragma once

#include "cli/read/namer.h"
#include "cli/stacks.h"

#define SB_LARGEST_PROFILE (1024 * SB_MIB)

typedef struct sb_naming {
    sb_namer *namer; /* for code that has no lines, or NULL */
    bool keeps_lines;
} sb_naming;

typedef struct sb_reading {
    uint32_t source;  /* to mark its states with */
    bool skips_state; /* leaves out the types that are a state, such as inuse_space */
    int64_t only_pid; /* leaves out every other process; 0 for none */
    sb_naming naming;
    int64_t from, to; /* Unix times; what is known to lie outside is left out, unless `to` is 0 */
    bool keeps_marks;
    bool is_base;
    const char *folded_type; /* what folded text holds, if not a count of samples */
    bool skips_samples;      /* for its times alone */

    /* What it finds. Each is 0 if the file does not say. */
    int64_t pid;          /* may be given, from the file's name */
    int64_t began, ended; /* Unix times */
    int64_t lead;         /* with `skips_samples`: how long before that a stall has begun */
    bool has_state;
    bool has_timed, has_untimed; /* samples, if there was a need to look */
    bool is_folded;
    bool is_foreign; /* it is in no format that we read, and nothing was added */
} sb_reading;

/* Appends what a gzip stream holds. NULL, or what completes "FILE ...". */
const char *sb_gunzip(const sb_buffer *bytes, sb_buffer *out);

/* Returns NULL, or what completes "FILE ...", until the next call. The stacks may then have part of
 * the file. */
const char *sb_read_profile(sb_stacks *stacks, const sb_buffer *bytes, sb_reading *reading);
