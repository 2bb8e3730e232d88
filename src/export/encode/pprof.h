/* pprof.h: encodes a profile as gzipped pprof. */
#pragma once

#include "config/config.h"
#include "profile/profile.h"

typedef struct sb_pprof_style {
    const sb_pairs *process_labels; /* to put on every sample; may be NULL */
    bool for_backend;               /* label names are cleaned, and trace ids are left out */
    unsigned omitted_columns;       /* a bit for each */
    bool is_instant;                /* has no duration */
    int64_t process_id;             /* for a file's comment */
    const char *host;               /* likewise, or NULL */
    const char *remark;             /* a further comment, or NULL */
    const char *default_column;     /* or NULL */
    bool gives_all_addresses; /* also to markers and generated code, which Alloy tells apart by them
                               */
} sb_pprof_style;

/* How our comments begin. The first has the version, a colon, and the number of stacks. */
#define SB_COMMENT "stackbeat "
#define SB_PROCESS_COMMENT SB_COMMENT "process "
/* Its columns are those of the lock profile. */
#define SB_HOLDER_COMMENT SB_COMMENT "holder profile"
#define SB_HOST_COMMENT SB_COMMENT "host "
/* In a merged file, whose types have unlike periods: then a type's name and its period. */
#define SB_PERIOD_COMMENT SB_COMMENT "period of "

/* Appends to `out`; false if memory ran out. */
bool sb_pprof_encode(const sb_profile *profile, sb_pprof_style style, sb_buffer *out);
