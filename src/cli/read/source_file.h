/* source_file.h: the lines of a file that a profile names. Zero is empty. */
#pragma once

#include "base/buffer.h"

typedef struct sb_source_file {
    char path[SB_PATH_MAX]; /* where it was found */
    sb_buffer text, starts;
    int64_t modified; /* Unix time */
} sb_source_file;

/* Tries ever shorter endings of the path in each of the directories, which may be NULL, and then
 * the path itself. A profile may come from anyone, so only what is named like source code is read.
 * Returns NULL, or what completes "FILE ...". */
const char *sb_source_open(sb_source_file *file, const char *path, const char *directories);

static inline size_t sb_source_line_count(const sb_source_file *file) {
    return SB_ITEM_COUNT(&file->starts, uint32_t);
}

/* A line that it has, from 1, as valid UTF-8 with spaces for tabs. A long one is cut. */
#define SB_SOURCE_LINE_SIZE 512
void sb_source_line(const sb_source_file *file, size_t number, char out[SB_SOURCE_LINE_SIZE]);

void sb_source_close(sb_source_file *file);
