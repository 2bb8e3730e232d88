/* profile.h: a symbolized profile, in no particular wire format. It refers to nothing outside
 * itself. Every table holds each distinct entry once, and entry 0 of each means "none". */
#pragma once

#include "base/intern.h"
#include "base/text.h"
#include "profile/timeline.h"

#define SB_TRACE_ID_SIZE 16
#define SB_SPAN_ID_SIZE 8

typedef enum sb_build_id_kind { SB_GNU_BUILD_ID, SB_MACHO_UUID, SB_PDB_ID } sb_build_id_kind;

/* In these, names and paths are string ids. */
typedef struct sb_mapping {
    uint64_t start;
    uint64_t limit;
    uint64_t file_offset;
    uint64_t bias; /* its addresses, minus those in the file */
    uint32_t path;
    uint32_t build_id;
    uint32_t build_id_kind;
    uint32_t file_hash;
    uint64_t is_for_servers; /* it holds the code that is left for a backend to name */
} sb_mapping;

typedef struct sb_function {
    uint32_t name;
    uint32_t system_name; /* 0 if the name only stands in for one */
    uint32_t file;
    uint32_t start_line;
} sb_function;

typedef struct sb_line {
    uint32_t function;
    uint32_t line;
} sb_line;

#define SB_MAX_LINES 32
typedef struct sb_location {
    uint64_t address;
    uint32_t mapping;
    uint32_t line_count;
    sb_line lines[SB_MAX_LINES]; /* innermost first; only line_count of them are stored */
} sb_location;

typedef struct sb_label {
    uint32_t key;
    uint32_t value;
} sb_label;

typedef struct sb_span {
    uint8_t trace_id[SB_TRACE_ID_SIZE];
    uint8_t span_id[SB_SPAN_ID_SIZE];
} sb_span;

typedef struct sb_sample {
    uint32_t stack;  /* location ids, leaf first */
    uint32_t labels; /* sb_labels */
    uint32_t span;
} sb_sample;

/* The label that carries a thread's name. */
#define SB_THREAD_NAME_LABEL "thread_name"
/* Of a leak's blocks: at least this many seconds, and under twice as many. */
#define SB_AGE_LABEL "age"
/* Only with a timeline, and never in a push. */
#define SB_THREAD_ID_LABEL "thread_id"
/* On the samples of a child that has not exported them itself. */
#define SB_CHILD_PID_LABEL "child_pid"
#define SB_CHILD_NAME_LABEL "child_name"

/* The parts of resident memory that no stack has mapped. */
#define SB_ALLOCATOR_FRAME "[malloc]"
#define SB_STACKS_FRAME "[thread stacks]"
#define SB_FILES_FRAME "[files]"
#define SB_STATIC_DATA_FRAME "[static data]"
#define SB_PROFILER_FRAME "[stackbeat]"
#define SB_UNEXPLAINED_FRAME "[unexplained]"

typedef struct sb_profile {
    sb_intern strings, mappings, functions, locations, stacks, label_sets, spans;
    sb_intern samples;    /* no entry for "none" */
    sb_buffer values;     /* for each sample */
    sb_timeline timeline; /* sorted, once the profile is complete */
    sb_kind kind;
    int64_t start; /* Unix time */
    int64_t duration;
    int64_t period;
    uint64_t stacks_taken; /* how many samples the values come from */
    bool has_times;        /* its samples are added with their marks */
    bool failed;           /* memory ran out; ids given since then may be 0 */
    bool frozen;           /* additions only look up, and give 0 for what is not there */
    bool missed;           /* that happened */
} sb_profile;

void sb_profile_init(sb_profile *profile);
void sb_profile_free(sb_profile *profile);
size_t sb_profile_memory(const sb_profile *profile);

/* Each returns the entry's id. Text is made valid UTF-8. */
uint32_t sb_profile_add_string(sb_profile *profile, sb_slice text);
uint32_t sb_profile_add_mapping(sb_profile *profile, const sb_mapping *mapping);
uint32_t sb_profile_add_function(sb_profile *profile, const sb_function *function);
uint32_t sb_profile_add_location(sb_profile *profile, const sb_location *location);
uint32_t sb_profile_add_stack(sb_profile *profile, const uint32_t *locations, size_t depth);
uint32_t sb_profile_add_labels(sb_profile *profile, const sb_label *labels, size_t count);
uint32_t sb_profile_add_span(sb_profile *profile, const sb_span *span);
/* A location that has a name but no code. */
uint32_t sb_profile_add_marker(sb_profile *profile, const char *name);
/* SB_NONE if memory ran out. */
uint32_t sb_profile_add_sample(sb_profile *profile, sb_sample sample, const sb_values *values);
/* Does nothing in a profile without times, or for SB_NONE. */
void sb_profile_add_history(sb_profile *profile, uint32_t sample, sb_history history);

/* Results are valid until the next addition. */
static inline const char *sb_profile_string(const sb_profile *profile, uint32_t id) {
    return sb_intern_key(&profile->strings, id, NULL);
}
static inline const sb_mapping *sb_profile_mapping(const sb_profile *profile, uint32_t id) {
    return sb_intern_key(&profile->mappings, id, NULL);
}
static inline const sb_function *sb_profile_function(const sb_profile *profile, uint32_t id) {
    return sb_intern_key(&profile->functions, id, NULL);
}
static inline const sb_span *sb_profile_span(const sb_profile *profile, uint32_t id) {
    return sb_intern_key(&profile->spans, id, NULL);
}
static inline const sb_sample *sb_profile_sample(const sb_profile *profile, uint32_t id) {
    return sb_intern_key(&profile->samples, id, NULL);
}
static inline sb_values *sb_profile_values(const sb_profile *profile, uint32_t sample) {
    return &SB_ITEMS(&profile->values, sb_values)[sample];
}
sb_history sb_profile_history(const sb_profile *profile, uint32_t sample);
void sb_profile_location(const sb_profile *profile, uint32_t id, sb_location *out);
bool sb_profile_is_nameless(const sb_profile *profile, const sb_location *location);

/* A reader names afterwards only the mappings that claim nothing. So one that has any nameless code
 * claims neither of these. */
typedef struct sb_mapping_claims {
    bool has_functions, has_lines;
} sb_mapping_claims;
/* `out` has room for each mapping. */
void sb_profile_claims(const sb_profile *profile, sb_mapping_claims *out);

const uint32_t *sb_profile_stack(const sb_profile *profile, uint32_t id, size_t *depth);
const sb_label *sb_profile_labels(const sb_profile *profile, uint32_t id, size_t *count);

/* A sample's values in the order of its kind's columns. What rounding a time to whole periods loses
 * is carried, from 0, to the next call, so that a profile's counts add up to its time. */
sb_values sb_profile_columns(const sb_profile *profile, uint32_t sample, int64_t *carry);
