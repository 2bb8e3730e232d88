/* recorder.h: unwinds an interrupted thread and hands the sample to the collector. */
#pragma once

#include "base/sync.h"
#include "sample/context.h"
#include "sample/threads.h"
#include "stackbeat.h"
#include "unwind/walk.h"

#define SB_MAX_DEPTH 512

/* What an engine knows about a sample. */
typedef struct sb_weight {
    int64_t sampled;   /* CPU time that this stack stands for */
    int64_t unsampled; /* CPU time known to have been spent elsewhere, with signals blocked */
    bool is_first_tick;
    int64_t backlog; /* the part of `sampled` from periods that ended without a signal */
} sb_weight;

/* An allocation or a wait for a lock, scaled to stand for those that were not sampled. Other kinds
 * say what they mean by each field. */
typedef struct sb_event_sample {
    sb_kind kind;
    uint32_t slot; /* in kinds/heap/heap.h */
    uintptr_t block;
    int64_t count;
    int64_t amount; /* bytes or nanoseconds */
    char thread_name[SB_THREAD_NAME_SIZE];
} sb_event_sample;

typedef struct sb_raw_sample {
    sb_thread *thread; /* NULL for an event */
    union {
        sb_weight weight;
        sb_event_sample event;
    };
    sb_context_copy context;
    uint32_t thread_id; /* these two may be 0 unless sb_recorder_stamps is set */
    int64_t time;
    const sb_frame *frames; /* leaf first, ending in a marker if the walk stopped early */
    size_t depth;
} sb_raw_sample;

/* Who wants each sample's time and thread. */
#define SB_STAMPS_FOR_TIMELINE 1U
#define SB_STAMPS_FOR_STALLS 2U
extern atomic_uint sb_recorder_stamps SB_HIDDEN;

/* The page faults of the first `needed_soon` bytes are taken now, and not in the handler. `wake` is
 * notified when the collector should drain without delay. */
bool sb_recorder_start(size_t buffer_size, size_t needed_soon, sb_event *wake);
void sb_recorder_stop(void); /* waits for handlers that are under way */

/* Has the pages that sb_record needs looked up all at once, rather than each in its turn. */
SB_SIGNAL_SAFE void sb_recorder_prefetch(sb_walk *walk);
/* After that, on the interrupted thread. `walk` holds its registers, and is otherwise scratch
 * space. */
SB_SIGNAL_SAFE void sb_record(sb_thread *thread, sb_weight weight, sb_walk *walk);
/* On the thread that caused the event, whatever locks it holds. The stack begins at the frame that
 * returns to `caller`. False if the sample was not recorded. */
bool sb_record_here(const sb_event_sample *event, uintptr_t caller);
/* The same for an event that needs no stack, and counts as no sample. Keeps errno. */
bool sb_record_bare(const sb_event_sample *event);
/* The innermost frames from that one on, as far as their code is known. May change errno. */
size_t sb_frames_here(sb_frame *frames, size_t capacity, uintptr_t caller);
/* For a thread that was unwound from outside. A walk without frames is time with no stack. */
void sb_record_walked(const sb_raw_sample *sample, const sb_walk *walk, sb_walk_end end);
SB_SIGNAL_SAFE void sb_recorder_wake(void);

/* Has the collector woken once, by a sample that it has yet to drain or by other news. */
void sb_recorder_ask_for_news(void);
bool sb_recorder_awaits_news(void);
SB_SIGNAL_SAFE void sb_recorder_tell_news(void);

/* Collector only. Finishes the walks that met code which the handler did not know. */
typedef void sb_sample_visitor(void *context, const sb_raw_sample *sample);
void sb_recorder_drain(sb_sample_visitor *visit, void *context);

/* These two are for one thread at a time, while there is no collector. The first removes nothing,
 * and returns false at a sample of unknown or generated code, which only the collector can finish.
 */
SB_SIGNAL_SAFE bool sb_recorder_peek(sb_sample_visitor *visit, void *context);
SB_SIGNAL_SAFE void sb_recorder_discard(void);

/* Ends a walk's frames with a marker if it stopped early; there must be room for one more. The
 * frames of our own wrappers and hooks become a marker, or with `hide_ours` nothing. Generated code
 * gets the names that it had at `time`, unless that is 0. */
void sb_finish_frames(sb_walk *walk, sb_walk_end end, bool hide_ours, int64_t time);
