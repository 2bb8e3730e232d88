/* engine.h: an engine whose host is a script, and the books that are kept from it.
 * A stack here is one frame, and a frame is a small number. */
#pragma once

#include "kinds/books.h"
#include "stage.h"

#define PERIOD (10 * MS)
#define TICK (4 * MS)
#define UNSAMPLED sb_frame_marker(SB_MARKER_UNSAMPLED)
#define PROFILER sb_frame_marker(SB_MARKER_PROFILER)
enum { PARSING = 0x100, SORTING, READING, POLLING };

typedef struct host_thread {
    sb_thread *entry;
    const char *name;
    int64_t cpu, queue_time;
    int64_t unticked;    /* the part of `cpu` that no tick has seen */
    sb_frame blocked_in; /* 0 unless it is blocked */
    int64_t clock_reads, stack_reads;
} host_thread;

typedef struct engine_script {
    unsigned slowdown;
    bool host_is_gone, has_coarse_clocks;
    int64_t polls;
} engine_script;
extern engine_script engine;

/* `start_routine` is 0 for a thread that was not seen to begin. */
host_thread *begin_thread(const char *name, uintptr_t start_routine);
void end_thread(host_thread *thread);
/* Moves the CPU clocks, and takes no sample. */
void use_cpu(host_thread *thread, int64_t time);
/* Takes a sample, and moves no clock. */
void take_sample(host_thread *thread, sb_frame place, sb_weight weight);
/* Both, for the same time. */
void work(host_thread *thread, sb_frame place, int64_t time);
void profiler_uses_cpu(int64_t time);

/* For tests that take the collector's place. */
extern sb_books books;
void open_books(const char *profiles);
/* Enters what is waiting and closes the interval. The queries below are about that interval. */
void close_interval(void);
void close_last_interval(void);
extern sb_tallies closed;

/* Members that are zero match any sample. */
typedef struct query {
    sb_kind kind;
    sb_frame place;
    sb_thread_activity activity;
    const char *thread;
    size_t column;
} query;
int64_t sum_of(query wanted);
#define SUM(...) sum_of((query){.kind = __VA_ARGS__})
