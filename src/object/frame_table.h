/* frame_table.h: a copy of call-frame information that came without an index, with one of ours. */
#pragma once

#include "object/eh_frame.h"

typedef struct sb_frame_table sb_frame_table;

/* Copies the section. `next`, which may be NULL, is searched second and freed with the new table.
 * Gives `next` itself if the section describes nothing, or memory has run out. */
sb_frame_table *sb_frame_table_make(const sb_unwind_tables *section, sb_frame_table *next);
size_t sb_frame_table_memory(const sb_frame_table *table);
void sb_frame_table_free(sb_frame_table *table);

SB_SIGNAL_SAFE bool sb_frame_table_find(const sb_frame_table *table, uintptr_t address,
                                        sb_eh_entry *out);
