/* rewrite.h: filters the stacks, and changes their frames. Marks follow their samples. A false
 * result means that memory ran out. */
#pragma once

#include "cli/stacks.h"

/* Changes a sample, or returns false to remove it. */
typedef bool sb_sample_editor(const void *context, sb_stacks_sample *sample);
bool sb_stacks_edit_samples(sb_stacks *stacks, sb_sample_editor *edit, const void *context);

/* Keeps the samples that have this label. */
bool sb_stacks_keep_labelled(sb_stacks *stacks, const char *key, const char *value);

/* Keeps the stacks that have a marked frame, or with `wants_marked` false those that have none. */
bool sb_stacks_keep_passing(sb_stacks *stacks, const bool *is_marked, bool wants_marked);

/* Gives what is to stand for a frame. A name of SB_NONE means that memory ran out. */
typedef sb_stacks_frame sb_renamer(sb_stacks *stacks, sb_stacks_frame frame);
/* With `joins_repeats`, neighbours of one name become one frame. */
bool sb_stacks_rename(sb_stacks *stacks, sb_renamer *rename, bool joins_repeats);

/* Their time goes to the functions that they were inlined into. */
bool sb_stacks_drop_inlined(sb_stacks *stacks);
