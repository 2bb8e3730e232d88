#include "engine.h"

#include "os/clock.h"

#include <string.h>

#define MAX_THREADS 4096

engine_script engine;
sb_books books;
sb_tallies closed;
static host_thread threads[MAX_THREADS]; /* by id, less one */
static size_t thread_count;

static host_thread *script_of(const sb_thread *thread) {
    return &threads[thread->id - 1];
}

host_thread *begin_thread(const char *name, uintptr_t start_routine) {
    EXPECT(thread_count < MAX_THREADS);
    host_thread *thread = &threads[thread_count++];
    *thread = (host_thread){sb_threads_add((sb_thread_id)thread_count), .name = name};
    thread->entry->start_routine = start_routine;
    sb_thread_set_state(thread->entry, SB_THREAD_LIVE);
    return thread;
}

void end_thread(host_thread *thread) {
    sb_format(thread->entry->last_name, SB_THREAD_NAME_SIZE, "%s", thread->name);
    thread->entry->last_cpu = thread->cpu;
    thread->entry->ended_at = sb_clock_now();
    sb_thread_set_state(thread->entry, SB_THREAD_ENDED);
}

void use_cpu(host_thread *thread, int64_t time) {
    thread->cpu += time;
    cpu_used.process += time;
}

void take_sample(host_thread *thread, sb_frame place, sb_weight weight) {
    sb_record_walked(&(sb_raw_sample){.thread = thread->entry, .weight = weight},
                     &(sb_walk){.frames = &place, .depth = 1}, SB_WALK_ROOT);
}

void work(host_thread *thread, sb_frame place, int64_t time) {
    use_cpu(thread, time);
    take_sample(thread, place, (sb_weight){.sampled = time});
}

void profiler_uses_cpu(int64_t time) {
    cpu_used.profiler += time;
    cpu_used.process += time;
}

static stackbeat_status start(const sb_config *config) {
    (void)config;
    sb_threads_clear();
    return sb_threads_init() ? STACKBEAT_OK : STACKBEAT_ERR_RESOURCES;
}

static void stop(void) {}

static sb_engine_rate attach(void) {
    return (sb_engine_rate){PERIOD, TICK, engine.has_coarse_clocks};
}

static int64_t poll_threads(bool thorough) {
    (void)thorough;
    engine.polls++;
    return SB_SECOND;
}

static int64_t slow_down(unsigned factor) {
    engine.slowdown = factor;
    return PERIOD * factor;
}

static bool host_is_gone(void) {
    return engine.host_is_gone;
}

static int64_t cpu_of(const sb_thread *thread) {
    script_of(thread)->clock_reads++;
    return thread->state == SB_THREAD_LIVE ? script_of(thread)->cpu : -1;
}

static int64_t queue_time_of(const sb_thread *thread) {
    return script_of(thread)->queue_time;
}

static void name_of(const sb_thread *thread, char name[SB_THREAD_NAME_SIZE]) {
    sb_format(name, SB_THREAD_NAME_SIZE, "%s", script_of(thread)->name);
}

static bool read_waiting(sb_thread *thread, sb_waiting_stack *out) {
    script_of(thread)->stack_reads++;
    out->walk.frames[0] = script_of(thread)->blocked_in;
    out->walk.depth = 1;
    out->end = SB_WALK_ROOT;
    return script_of(thread)->blocked_in != 0;
}

static int64_t ticked_of(const sb_thread *thread) {
    return script_of(thread)->cpu - script_of(thread)->unticked;
}

const sb_engine *__wrap_sb_engine_for(const sb_config *config) {
    (void)config;
    static const sb_engine scripted = {
        start,         stop,          .attach = attach,  poll_threads,
        sb_event_wait, slow_down,     sb_threads_remove, host_is_gone,
        cpu_of,        queue_time_of, name_of,           read_waiting,
        ticked_of};
    return &scripted;
}

void open_books(const char *profiles) {
    static sb_event wake;
    set("hz", "100");
    set("profiles", profiles);
    const sb_config *config = settings();
    EXPECT(start(config) == STACKBEAT_OK && sb_recorder_start(SB_MIB, 0, &wake));
    sb_books_open(&books, &(sb_opening){config, __wrap_sb_engine_for(config), attach(),
                                        sb_cpu_read(), sb_clock_now(), sb_clock_unix()});
}

static void close_books(bool is_last) {
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++) sb_tally_free(&closed.of[kind]);
    sb_books_update(&books);
    closed = sb_books_close_interval(&books, is_last);
}

void close_interval(void) {
    close_books(false);
}

void close_last_interval(void) {
    close_books(true);
}

int64_t sum_of(query wanted) {
    const sb_tally *tally = &closed.of[wanted.kind];
    int64_t sum = 0;
    for (uint32_t id = 0; id < tally->samples.count; id++) {
        const sb_tally_key *key = sb_tally_key_of(tally, id);
        size_t depth = 0;
        const sb_frame *frames = sb_tally_frames(tally, key->stack, &depth);
        if ((!wanted.place || frames[0] == wanted.place) &&
            (!wanted.activity || key->activity == wanted.activity) &&
            (!wanted.thread || strcmp(key->thread_name, wanted.thread) == 0))
            sum += sb_tally_values(tally, id)->of[wanted.column];
    }
    return sum;
}
