/* files.h: gathers the paths of profiles. Failures are reported. Zero is empty. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/text.h"

#define SB_STANDARD_INPUT "-"

typedef struct sb_input {
    const char *path;
    bool may_be_foreign; /* it was found by an ending that other tools use too, or is a journal that
                            was found */
    sb_slice contents;   /* of a profile that was made from a journal, or has come from a pipe */
    int64_t began, ended, lead; /* once they are needed; 0 if it does not say */
} sb_input;

typedef struct sb_files {
    sb_arena memory;
    sb_buffer inputs;
    sb_buffer journals; /* further inputs, until sb_files_read_journals */
    size_t skipped;     /* of the files in directories */
} sb_files;

static inline size_t sb_files_count(const sb_files *files) {
    return SB_ITEM_COUNT(&files->inputs, sb_input);
}
static inline const char *sb_files_path(const sb_files *files, size_t index) {
    return SB_ITEMS(&files->inputs, sb_input)[index].path;
}

/* `directory` is "" or ends in a slash. A lack of memory is reported by sb_files_merge. */
void sb_files_add(sb_files *files, const char *directory, const char *name);
/* Adds a file, a pipe, or the profiles and journals in a directory. */
bool sb_files_add_operand(sb_files *files, const char *path);

void sb_files_free(sb_files *files);
