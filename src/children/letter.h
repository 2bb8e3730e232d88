/* letter.h: what a child posts to its parent. Both run the same library, and nothing is stored, so
 * the entries are plain structures. A letter is a report, and then samples. Each module and each
 * place in generated code is described before the first sample that has it. */
#pragma once

#include "code/jit/jit.h"
#include "kinds/tally.h"
#include "os/images.h"

typedef enum sb_entry_type {
    SB_ENTRY_REPORT = 1, /* an sb_child_report */
    SB_ENTRY_MODULE,
    SB_ENTRY_PLACE,
    SB_ENTRY_SAMPLE
} sb_entry_type;

typedef struct sb_entry_head {
    uint32_t type;
    uint32_t size; /* of what follows; the next entry is 8-byte aligned */
} sb_entry_head;

/* Followed by the path. */
typedef struct sb_module_entry {
    uint64_t tag;
    uintptr_t bias, start, end;
    sb_segment segments[SB_SEGMENTS_MAX];
    uint32_t segment_count, build_id_size;
    uint8_t build_id[SB_BUILD_ID_MAX];
    uint64_t witness;
} sb_module_entry;

/* Followed by the name, a NUL and the file. */
typedef struct sb_place_entry {
    sb_frame frame;
    uint64_t line;
} sb_place_entry;

/* Followed by the marks, the frames, and an sb_child_context. */
typedef struct sb_sample_entry {
    sb_values values;
    sb_span span;
    char thread_name[SB_THREAD_NAME_SIZE];
    uint8_t kind, activity;
    uint16_t shares_pool;
    uint32_t depth;
    uint32_t thread, mark_count;
} sb_sample_entry;
