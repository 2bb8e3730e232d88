/* builder.h: what the readers of every format use to add one file's samples to the stacks.
 * Once there is a problem, every call does nothing, so a reader checks only at its end. */
#pragma once

#include "base/arena.h"
#include "cli/read/decode.h"

#include <protobuf-c/protobuf-c.h>

typedef struct sb_builder {
    sb_stacks *stacks;
    sb_reading *reading;
    const char *problem; /* completes "FILE ..." */
    uint64_t allowance;  /* of memory and work, in bytes, that the file has left */
    sb_arena message, part;

    char *const *strings; /* the file's own table */
    size_t string_count;
    uint32_t *string_ids; /* for each, its id in the stacks plus one, or 0 */

    struct sb_known_location *locations; /* the file's own, by position */
    sb_buffer known_frames;              /* of those */
    uint32_t module;                     /* of the one that is being added */

    sb_buffer frames, labels, text;
    sb_stacks_sample sample; /* once it has a value */
    bool has_value;
} sb_builder;

#define SB_DAMAGED "is damaged: it refers to entries that it does not have"
#define SB_TOO_LARGE "does not fit in memory"
#define SB_OVERFLOWS "has values too large to add up"
#define SB_SWELLS "would take over 256 MB of memory, and far more than any profile of its size"

/* Records the problem unless the condition holds. Returns whether all is well. */
static inline bool sb_builder_require(sb_builder *builder, bool condition, const char *problem) {
    if (!condition && !builder->problem) builder->problem = problem;
    return condition && !builder->problem;
}

/* NULL if the bytes are no such message. It lasts until the next call, or until free. */
void *sb_builder_unpack(sb_builder *builder, const ProtobufCMessageDescriptor *type,
                        const sb_buffer *bytes);
/* Zeroed memory that lasts as long, or NULL. */
void *sb_builder_alloc(sb_builder *builder, size_t count, size_t size);
/* Bytes within that message. The result lasts until the next part; NULL is a problem. */
void *sb_builder_unpack_part(sb_builder *builder, const ProtobufCMessageDescriptor *type,
                             ProtobufCBinaryData bytes);

void sb_builder_use_strings(sb_builder *builder, char *const *strings, size_t count);
/* From the file's table; "" if there is no such entry. */
const char *sb_builder_string(sb_builder *builder, int64_t index);
/* These two give an id in the stacks: for an entry of that table, and for any text. */
uint32_t sb_builder_name(sb_builder *builder, int64_t index);
uint32_t sb_builder_text(sb_builder *builder, const char *text);

/* Notes whose profile follows, if `pid` is not 0, and its times. False if it is to be left out. */
bool sb_builder_begin_profile(sb_builder *builder, int64_t pid, int64_t began, int64_t duration);

static inline sb_origin *sb_builder_origin(const sb_builder *builder) {
    return builder->reading->is_base ? &builder->stacks->base : &builder->stacks->origin;
}

/* Notes that a sample has this time. */
static inline void sb_builder_note_time(sb_builder *builder, uint64_t time) {
    sb_reading *reading = builder->reading;
    if (time < (uint64_t)reading->began)
        reading->lead = SB_MAX(reading->lead, reading->began - (int64_t)time);
}

typedef struct sb_sampling {
    const char *name, *unit; /* of its period; may be "" */
    int64_t period;
    uint64_t stacks_taken; /* 0 if the file does not say */
} sb_sampling;

typedef struct sb_column {
    uint32_t type; /* SB_NONE for one that is left out */
    int64_t scale;
    bool is_state;
    int64_t earlier;     /* the type's gross, before this profile */
    double period;       /* in the type's unit; 0 if it has another */
    bool is_period_true; /* else a stack may stand for more */
} sb_column;
sb_column sb_builder_column(sb_builder *builder, const char *name, const char *unit,
                            const sb_sampling *sampling);
/* After the profile's samples. */
void sb_builder_end_column(sb_builder *builder, sb_column column, const sb_sampling *sampling);

/* Before the samples, if there is a namer: each place that has no line, with its function's name.
 */
void sb_builder_want(sb_builder *builder, const sb_code_place *place, const char *name);

/* A sample is its frames from the leaf outward, its labels, and then its values. */
void sb_builder_begin_sample(sb_builder *builder);
/* Before the samples: how many locations the file has. */
void sb_builder_use_locations(sb_builder *builder, size_t count);
/* Adds a location's frames if it has been seen before, and returns false. Otherwise the caller
 * gives its place and its frames, and ends it. */
bool sb_builder_begin_location(sb_builder *builder, size_t position);
/* Adds what debug files say of the place, and else only if it has no frames of its own. Returns
 * whether it has added any. */
bool sb_builder_place(sb_builder *builder, const sb_code_place *place, bool has_own_frames);
/* The name and the file are ids in the stacks. */
void sb_builder_frame(sb_builder *builder, uint32_t name, uint32_t file, int64_t line,
                      bool is_inlined);
void sb_builder_end_location(sb_builder *builder, size_t position);
void sb_builder_label(sb_builder *builder, uint32_t key, uint32_t value);
void sb_builder_value(sb_builder *builder, sb_column column, int64_t value);
/* In place of that, for each part of the value, if the column wants times. */
void sb_builder_value_at(sb_builder *builder, sb_column column, int64_t value, int64_t from,
                         int64_t length);
static inline bool sb_builder_wants_times(const sb_builder *builder, sb_column column) {
    return !column.is_state && (builder->reading->to || builder->reading->keeps_marks);
}

void sb_builder_free(sb_builder *builder);

/* Each returns false, having added nothing, if the bytes are not in its format. */
bool sb_read_pprof(sb_builder *builder, const sb_buffer *bytes);
bool sb_read_otlp(sb_builder *builder, const sb_buffer *bytes);
bool sb_read_folded(sb_builder *builder, const sb_buffer *bytes);
