/* os/residence.h: which of the process's memory is resident. Only Linux tells. For our own threads.
 */
#pragma once

#include "base/common.h"

/* In bytes, of what no file backs; 0 if unknown. */
int64_t sb_resident_anonymous(void);

typedef enum sb_area_kind {
    SB_ANONYMOUS_AREA,
    SB_FILE_AREA,
    SB_BREAK_AREA,
    SB_FIRST_STACK_AREA
} sb_area_kind;

/* One of the kernel's mappings, which may be several of the program's, side by side. */
typedef struct sb_area {
    uintptr_t start, end;
    int64_t resident;
    sb_area_kind kind;
    bool is_accessible;
} sb_area;

/* From the lowest address up. False if they cannot be listed. */
bool sb_areas_visit(void (*visit)(void *context, const sb_area *area), void *context);

/* How much of these whole pages of an anonymous area is resident. */
int64_t sb_resident_between(uintptr_t start, uintptr_t end);
size_t sb_page_size(void);

/* The pages of loaded images: all of our own library's, and of the others those that begin as
 * zeros. */
void sb_image_pages_visit(void (*visit)(void *context, uintptr_t start, uintptr_t end,
                                        bool is_ours),
                          void *context);
