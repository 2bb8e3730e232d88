/* os/images.h: the executable and the libraries that the loader has mapped. */
#pragma once

#include "base/common.h"

#define SB_BUILD_ID_MAX 32
#define SB_SEGMENTS_MAX 4
#define SB_WITNESS_COUNT 2
#define SB_ROOTS_MAX 4

/* A run of executable pages. */
typedef struct sb_segment {
    uintptr_t start;
    uintptr_t end;
    uint64_t file_offset;
} sb_segment;

/* A word of the image that another image at the same address is unlikely to have. */
typedef struct sb_witness {
    uintptr_t address; /* 0: unused */
    uint32_t value;
} sb_witness;

/* Where an image's unwind tables are, by the program's own addresses. Each is 0 if absent. */
typedef struct sb_unwind_tables {
    uintptr_t index; /* .eh_frame_hdr */
    uintptr_t start; /* [start, end) is readable, and holds all the tables */
    uintptr_t end;
    uintptr_t shift;     /* add this to reach the bytes, which may be a copy */
    bool is_debug_frame; /* the bytes are those of .debug_frame, and `base` is the load bias */
    uintptr_t native;    /* .ARM.exidx, __unwind_info or .pdata */
    size_t native_size;
    uintptr_t eh_frame; /* where the native table refers to it */
    uintptr_t base;     /* what the native table's offsets count from */
    uintptr_t
        exits[2]; /* where libc has no tables: the functions that end a process and a thread */
    uintptr_t roots[SB_ROOTS_MAX]; /* functions with no caller, where the tables do not mark them */
} sb_unwind_tables;

typedef struct sb_image {
    const char *path;
    uintptr_t bias;       /* run-time address minus the address in the file */
    uintptr_t start, end; /* spans the segments */
    sb_segment segments[SB_SEGMENTS_MAX];
    size_t segment_count;
    uint8_t build_id[SB_BUILD_ID_MAX];
    size_t build_id_size;
    sb_witness witnesses[SB_WITNESS_COUNT];
    sb_unwind_tables tables;
    uintptr_t memory_file; /* for an image with no file: where its bytes are */
    size_t memory_file_size;
    size_t thread_local_size; /* which glibc takes out of every thread's stack */
    bool is_program;
    bool leave_file_closed; /* holding it open could keep the host from replacing it */
} sb_image;

/* May run under the loader's lock; the tables stay readable until it returns. It must not use the
 * host's allocator, whose lock may be held by a thread that is waiting for the loader's. */
typedef void sb_image_visitor(void *context, const sb_image *image);

/* Images that can never be unloaded: the program first, then what was loaded with it. */
void sb_images_visit_permanent(sb_image_visitor *visit, void *context);
/* The image whose code holds `address`, if there is one. */
void sb_images_visit_at(uintptr_t address, sb_image_visitor *visit, void *context);

/* Changes whenever an image is loaded. */
uint64_t sb_images_generation(void);

/* As the loader has it, which may be as it was typed. Only for the generic backend. */
void sb_images_program_name(char out[SB_PATH_MAX]);
/* A path that reaches the program even after it has been deleted or replaced. */
const char *sb_images_program_link(void);
/* Where the file mapped there is now; for paths that the loader recorded as relative. */
bool sb_images_mapped_path(const sb_segment *segment, char out[SB_PATH_MAX]);

/* False in a child that was forked while another thread was inside the loader. Loading a library
 * there would hang, or end the process. */
bool sb_images_can_load(void);
