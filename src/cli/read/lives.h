/* lives.h: when each process ran, and so whose states belong to one time. Zero is empty. */
#pragma once

#include "cli/read/decode.h"

typedef struct sb_life {
    int64_t pid;
    int64_t began, ended;
    int64_t last_began; /* its last profile */
    bool has_state;
} sb_life;

typedef struct sb_lives {
    sb_intern sources;     /* a process's interval files are one, and any other file is its own */
    sb_buffer lives;       /* for each */
    size_t kept, left_out; /* of those with a state, once chosen */
    int64_t left_out_pid;  /* the last of them, or 0 */
} sb_lives;

/* For each file, the newest of a process first. Fills in what the name tells. False: no memory. */
bool sb_lives_begin_file(sb_lives *lives, const char *path, sb_reading *reading);
void sb_lives_end_file(sb_lives *lives, const sb_reading *reading);

/* Keeps the states of the process that ended last, and of those that ran at one time with its last
 * profile. False: no memory. */
bool sb_lives_choose(sb_lives *lives, sb_stacks *stacks);

void sb_lives_free(sb_lives *lives);
