/* frame.h: one frame of a captured stack, in a word.
 * The low 48 bits are a return address; an interrupted address is stored plus one, so that every
 * frame is looked up one byte back. The high bits are the tag of the module that held the code, if
 * that module can be unloaded. */
#pragma once

#include "os/addresses.h"

typedef uint64_t sb_frame;

#define SB_MARKER_TAG 0xFFFFU
#define SB_JIT_TAG 0xFFFEU /* in place of an address, a number from code/jit/jit.h */

/* Frames that stand for no code. */
typedef enum sb_marker {
    SB_MARKER_TRUNCATED, /* the walk stopped short of the thread's root */
    SB_MARKER_UNSAMPLED, /* CPU time for which there is no stack */
    SB_MARKER_OVERFLOW,  /* stacks that did not fit in the profile's memory */
    SB_MARKER_PROFILER,  /* the profiler's own threads */
    SB_MARKER_OWN_CODE,  /* its hooks and calls, on a thread of the host's */
    SB_MARKER_GUESSED,   /* a step that could not be checked, and may have skipped a caller */
    /* Parts of resident memory. */
    SB_MARKER_ALLOCATOR,
    SB_MARKER_STACKS,
    SB_MARKER_FILES,
    SB_MARKER_STATIC_DATA,
    SB_MARKER_UNEXPLAINED,
    SB_MARKER_COUNT
} sb_marker;

static inline sb_frame sb_frame_make(uintptr_t return_address, unsigned tag) {
    return (sb_frame)tag << SB_ADDRESS_BITS | sb_address_pack(return_address);
}
static inline sb_frame sb_frame_marker(sb_marker marker) {
    return sb_frame_make((uintptr_t)marker + 1, SB_MARKER_TAG);
}
static inline unsigned sb_frame_tag(sb_frame frame) {
    return (unsigned)(frame >> SB_ADDRESS_BITS);
}
/* An address within the instruction, or the sb_marker. */
static inline uintptr_t sb_frame_address(sb_frame frame) {
    return sb_address_unpack(frame & SB_ADDRESS_MASK) - 1;
}
