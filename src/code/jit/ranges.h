/* ranges.h: what runtimes have said of their generated code, and when. Addresses are used again, so
 * nothing is overwritten: a later range hides an earlier one from its own time on. Zero is empty.
 */
#pragma once

#include "base/intern.h"
#include "base/text.h"
#include "object/eh_frame.h"

#define SB_JIT_LARGEST_RANGE (256 * SB_MIB)
#define SB_JIT_LONGEST_NAME 1023
#define SB_JIT_MEMORY (32 * SB_MIB)

/* What a range speaks of. One that speaks of something and lacks it says that it is gone. */
enum { SB_JIT_NAME = 1, SB_JIT_FRAMES = 2 };

typedef struct sb_jit_line {
    uint32_t offset; /* from the range's start; these ascend */
    uint32_t number;
} sb_jit_line;

typedef struct sb_jit_range {
    uintptr_t start;
    size_t size;
    int64_t time; /* monotonic */
    unsigned subjects;
    sb_slice name, file;
    const sb_jit_line *lines;
    size_t line_count;
    const sb_eh_entry *frames; /* or NULL */
} sb_jit_range;

typedef struct sb_jit_ranges {
    sb_buffer records, links;
    sb_intern blocks; /* of addresses, each with a list of the records that touch it */
    size_t memory_when_tidied;
    bool has_forgotten; /* ranges that still held, to keep within SB_JIT_MEMORY */
} sb_jit_ranges;

/* Copies all of it. False if it is empty or too large, or memory has run out. */
bool sb_jit_ranges_add(sb_jit_ranges *ranges, const sb_jit_range *range);

/* The range that held the address at that time or, since code often runs before it is announced,
 * the next one that did. The result lasts until the next addition; its frames are put in `frames`.
 */
bool sb_jit_ranges_find(const sb_jit_ranges *ranges, uintptr_t address, int64_t time,
                        unsigned subject, sb_jit_range *out, sb_eh_entry *frames);

size_t sb_jit_ranges_memory(const sb_jit_ranges *ranges);
void sb_jit_ranges_free(sb_jit_ranges *ranges);
