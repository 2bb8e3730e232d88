/* The wall profile: where each thread's time goes while it is not on a CPU.
 *
 * Between two looks at a thread the kernel's clocks say exactly how long it ran, queued for a CPU
 * and was blocked. Looks only decide which stacks that time goes to, so looking less often, as
 * happens with many threads, costs detail and never changes a total. */
#include "base/alloc.h"
#include "base/counters.h"
#include "base/random.h"
#include "code/modules.h"
#include "kinds/blocked.h"
#include "kinds/book.h"
#include "os/clock.h"

#include <string.h>

/* The caps on work. Reading a thread that has run costs about 50 times as much as learning from its
 * clock that it has not. */
#define READS_PER_SECOND 400
#define LARGEST_READ_BURST 256
#define ACTIVE_CLOCKS_PER_SECOND 800
#define IDLE_CLOCKS_PER_SECOND 250
#define IDLE_AFTER (2 * SB_SECOND)
#define SHORTEST_IDLE_ROUND (100 * SB_MILLISECOND)
#define LONGEST_IDLE_ROUND (800 * SB_MILLISECOND)

typedef struct sb_wall_state {
    int64_t looked_at, cpu, queue_time; /* at the last look */
    int64_t moved_at;
    bool is_blocked; /* at the last look, and then on the stack below */
    /* Time that has no stack yet. It can be negative: queueing is reported only when it ends. */
    int64_t unplaced_waiting, unplaced_queueing;

    /* The last stack that it was seen blocked on, and time there that is not yet in the tally. */
    sb_tally_key key;
    sb_buffer frames;
    int64_t waiting, queueing;
    int64_t seen_from, seen_until; /* the stretch that holds that time */
} state;

static struct book {
    sb_tally tally;
    const sb_engine *engine;
    bool has_coarse_clocks;
    int64_t period;
    unsigned slowdown;
    int64_t began;
    int64_t last_round;
    int64_t next_round;
    double read_credit;
    size_t next_active; /* where each round robin goes on */
    size_t next_idle;
    unsigned thread_changes;
} book;

/* By entry: it has no active thread. Lets the frequent rounds pass over a crowd of idle threads
 * without a cache miss for each. */
static bool is_quiet[SB_MOST_THREADS];

static void forget_who_is_quiet(void) {
    book.thread_changes = sb_threads_changes();
    memset(is_quiet, 0, (size_t)(sb_threads_end() - sb_threads_first()));
}

static void note_movement(const sb_thread *thread, state *self, int64_t now) {
    self->moved_at = now;
    is_quiet[thread - sb_threads_first()] = false;
}

static void open_book(const sb_opening *opening) {
    book = (struct book){.engine = opening->engine,
                         .has_coarse_clocks = opening->rate.is_coarse,
                         .period = SB_SECOND / SB_MIN(opening->config->hz, READS_PER_SECOND),
                         .slowdown = 1,
                         .began = opening->began,
                         .last_round = opening->began,
                         .read_credit = LARGEST_READ_BURST};
    forget_who_is_quiet();
}

static void slow_down(unsigned factor, int64_t period) {
    (void)period;
    book.slowdown = factor;
}

static state *state_of(sb_thread *thread) {
    if (thread->account.wall) return thread->account.wall;
    state *added = sb_alloc(1, sizeof *added);
    if (!added) {
        sb_count_shortage("a thread is missing from the wall profile");
        return NULL;
    }
    added->looked_at = added->moved_at = added->seen_from = added->seen_until =
        SB_MAX(thread->found_at, book.began);
    /* A request may open the book long after the thread has begun. */
    const bool is_older = thread->found_at < book.began;
    added->cpu = !is_older                         ? thread->first_cpu
                 : thread->state == SB_THREAD_LIVE ? book.engine->cpu_of(thread)
                                                   : thread->last_cpu;
    added->queue_time = thread->start_routine && !is_older ? 0 : book.engine->queue_time_of(thread);
    thread->account.wall = added;
    return added;
}

static int64_t take_positive(int64_t *account) {
    const int64_t taken = SB_MAX(*account, 0);
    *account -= taken;
    return taken;
}

static void enter(sb_tally_key key, sb_thread_activity activity, const sb_frame *frames,
                  size_t depth, int64_t time, sb_moment moment) {
    key.activity = activity;
    if (time > 0) sb_tally_add_time(&book.tally, key, frames, depth, time, moment);
}

static void flush_stack(const sb_thread *thread, state *self) {
    const sb_frame unsampled = sb_frame_marker(SB_MARKER_UNSAMPLED);
    const size_t depth = SB_ITEM_COUNT(&self->frames, sb_frame);
    const sb_frame *frames = depth ? SB_ITEMS(&self->frames, sb_frame) : &unsampled;
    const sb_moment moment = sb_moment_if_kept(self->seen_from, self->seen_until, thread->id);
    enter(self->key, SB_WAITING, frames, SB_MAX(depth, 1), take_positive(&self->waiting), moment);
    enter(self->key, SB_RUNNABLE, frames, SB_MAX(depth, 1), take_positive(&self->queueing), moment);
    self->seen_from = self->seen_until;
}

static void look_at_moved(sb_thread *thread, state *self, int64_t cpu, int64_t elapsed) {
    const int64_t queue_time = book.engine->queue_time_of(thread);
    const int64_t queued = SB_MAX(queue_time - self->queue_time, 0);
    self->unplaced_waiting += elapsed - (cpu - self->cpu) - queued;
    self->queue_time = SB_MAX(queue_time, self->queue_time);
    self->cpu = cpu;

    sb_blocked_stack stack;
    const bool was_blocked = self->is_blocked;
    self->is_blocked = sb_read_blocked(book.engine, thread, cpu, &stack);
    /* Queueing between two blocked looks was for a wake-up, not in the middle of computing. */
    *(was_blocked && self->is_blocked ? &self->queueing : &self->unplaced_queueing) += queued;
    if (!was_blocked && !self->is_blocked) return;

    /* The blocked time goes to whichever ends of the gap were blocked. */
    const int64_t waiting = take_positive(&self->unplaced_waiting);
    const int64_t before = !was_blocked ? 0 : self->is_blocked ? waiting / 2 : waiting;
    self->waiting += before;
    self->seen_until += SB_MIN(before, elapsed);
    if (!self->is_blocked) return;
    flush_stack(thread, self);
    book.tally.stacks_taken++;
    sb_count(STACKBEAT_SAMPLES_TAKEN);
    self->cpu = stack.found.cpu;
    self->key = sb_tally_key_for("", &stack.found.context);
    book.engine->name_of(thread, self->key.thread_name);
    self->frames.size = 0;
    sb_buffer_append(&self->frames, stack.frames, stack.depth * sizeof(sb_frame));
    self->waiting = waiting - before;
    self->seen_from = SB_MAX(self->looked_at - self->waiting, self->seen_from);
    self->seen_until = self->looked_at;
}

static void look_at(sb_thread *thread, state *self) {
    const int64_t cpu = book.engine->cpu_of(thread);
    const int64_t now = sb_clock_now();
    const int64_t elapsed = now - self->looked_at;
    if (cpu < 0) return;
    self->looked_at = now;
    if (self->is_blocked && cpu == self->cpu && !book.has_coarse_clocks) {
        self->waiting += elapsed;
        self->seen_until = now;
        return;
    }
    if (cpu != self->cpu) note_movement(thread, self, now);
    book.read_credit--;
    look_at_moved(thread, self, cpu, elapsed);
}

/* By its looks, which in a busy crowd may be further apart than IDLE_AFTER. */
static bool is_idle(const state *self) {
    return self->looked_at - self->moved_at > IDLE_AFTER;
}

/* Returns whether any of those whose turn it was is active. */
static bool take_turns(size_t *next, bool idle, double clocks, int64_t now) {
    const size_t count = (size_t)(sb_threads_end() - sb_threads_first());
    size_t looks_left = 1 + (size_t)clocks;
    bool any_active = false;
    for (size_t i = 0; i < count && looks_left > 0 && book.read_credit >= 1; i++) {
        *next = (*next + 1) % count;
        if (!idle && is_quiet[*next]) continue;
        sb_thread *thread = sb_threads_first() + *next;
        state *self = thread->state == SB_THREAD_LIVE ? state_of(thread) : NULL;
        is_quiet[*next] = !self || is_idle(self);
        if (!self || is_quiet[*next] != idle) continue;
        if (self->looked_at < now) {
            look_at(thread, self);
            looks_left--;
        }
        any_active = any_active || !is_idle(self);
    }
    return any_active;
}

/* Waking up has its own cost, so with many idle threads rounds are fewer and larger. */
static int64_t idle_round(void) {
    const int64_t third_of_all =
        (sb_threads_end() - sb_threads_first()) * SB_SECOND / IDLE_CLOCKS_PER_SECOND / 3;
    return third_of_all < SHORTEST_IDLE_ROUND ? SHORTEST_IDLE_ROUND
                                              : SB_MIN(third_of_all, LONGEST_IDLE_ROUND);
}

static int64_t look(void) {
    const int64_t now = sb_clock_now();
    if (now < book.next_round) return book.next_round;
    const double seconds = (double)SB_MIN(now - book.last_round, SB_SECOND * book.slowdown) /
                           (double)SB_SECOND / book.slowdown;
    if (book.thread_changes != sb_threads_changes()) forget_who_is_quiet();
    book.last_round = now;
    book.read_credit = SB_MIN(book.read_credit + seconds * READS_PER_SECOND, LARGEST_READ_BURST);
    /* Idle threads go first, or busy ones could use up every read for ever. */
    take_turns(&book.next_idle, true, seconds * IDLE_CLOCKS_PER_SECOND, now);
    const bool any_active =
        take_turns(&book.next_active, false, seconds * ACTIVE_CLOCKS_PER_SECOND, now);
    const int64_t when_idle = idle_round();
    const int64_t gap =
        book.slowdown *
        (any_active || book.read_credit < 1 ? book.period : SB_MAX(book.period, when_idle));
    /* Jitter keeps the looks from falling in step with the host's own rhythm. */
    book.next_round = now + gap * 3 / 4 + sb_random_up_to(gap / 2);
    return book.next_round;
}

/* A CPU sample is where the thread was when it queued for a CPU. */
static void enter_sample(const sb_raw_sample *sample) {
    state *self = sample->thread->account.wall;
    if (self && is_quiet[sample->thread - sb_threads_first()])
        note_movement(sample->thread, self, book.last_round);
    const int64_t time = self ? take_positive(&self->unplaced_queueing) : 0;
    enter(sb_tally_key_for(sample->thread->account.name, &sample->context), SB_RUNNABLE,
          sample->frames, sample->depth, time, sb_moment_of_sample(sample, time));
}

/* What still has no stack goes to the last one that the thread was blocked on, or to none. */
static void flush_all(const sb_thread *thread, state *self) {
    if (!self->key.thread_name[0])
        memcpy(self->key.thread_name, thread->account.name, SB_THREAD_NAME_SIZE);
    flush_stack(thread, self);
    self->seen_until = SB_MAX(self->seen_until,
                              thread->state == SB_THREAD_LIVE ? self->looked_at : thread->ended_at);
    self->waiting += take_positive(&self->unplaced_waiting);
    self->queueing += take_positive(&self->unplaced_queueing);
    flush_stack(thread, self);
}

static void release(sb_thread *thread) {
    if (thread->account.wall) sb_buffer_free(&thread->account.wall->frames);
    sb_free(thread->account.wall);
    thread->account.wall = NULL;
}

static void settle(sb_thread *thread) {
    state *self = state_of(thread);
    if (!self) return;
    if (thread->last_cpu >= 0)
        self->unplaced_waiting +=
            thread->ended_at - self->looked_at - (thread->last_cpu - self->cpu);
    flush_all(thread, self);
    release(thread);
}

static void hear(uint32_t source, const sb_child_report *report) {
    (void)source;
    book.tally.stacks_taken += report->stacks_taken[SB_WALL];
}

/* Running time comes with the child's CPU samples. */
static void adopt(const sb_child_sample *sample) {
    if (sample->key.activity != SB_RUNNING)
        sb_tally_adopt(&book.tally, sample, (sb_values){{sample->values.of[SB_TIME]}});
}

static void add_running_time(const sb_tally *cpu) {
    for (uint32_t id = 0; id < cpu->samples.count; id++) {
        sb_tally_key key = *sb_tally_key_of(cpu, id);
        key.activity = SB_RUNNING;
        const int64_t time = sb_tally_values(cpu, id)->of[SB_TIME];
        size_t depth = 0;
        if (time > 0 &&
            sb_tally_frames(cpu, key.stack, &depth)[0] != sb_frame_marker(SB_MARKER_PROFILER)) {
            size_t count = 0;
            const sb_mark *marks = sb_timeline_of(&cpu->timeline, id, &count);
            sb_tally_mark(&book.tally, sb_tally_carry(&book.tally, cpu, key, (sb_values){{time}}),
                          marks, count);
        }
    }
    book.tally.stacks_taken += cpu->stacks_taken;
}

static void catch_up(void) {
    for (sb_thread *thread = sb_threads_first(); thread < sb_threads_end(); thread++) {
        state *self = thread->state == SB_THREAD_LIVE ? state_of(thread) : NULL;
        if (!self) continue;
        look_at(thread, self);
        flush_all(thread, self);
    }
    book.read_credit = SB_MAX(book.read_credit, 0);
}

static sb_tally preview(const sb_tallies *earlier) {
    for (sb_thread *thread = sb_threads_first(); thread < sb_threads_end(); thread++)
        if (thread->state != SB_THREAD_FREE && thread->account.wall)
            flush_stack(thread, thread->account.wall);
    sb_tally lent = book.tally;
    lent.period = book.period;
    lent.stacks_taken += earlier->of[SB_CPU].stacks_taken;
    return lent;
}

static sb_tally close_interval(const sb_tallies *earlier, bool is_last) {
    for (sb_thread *thread = sb_threads_first(); thread < sb_threads_end(); thread++) {
        state *self = thread->state == SB_THREAD_FREE ? NULL : state_of(thread);
        if (!self) continue;
        if (is_last) look_at(thread, self);
        flush_all(thread, self);
        /* A stack that stays in use must keep its modules. */
        sb_modules_keep(SB_ITEMS(&self->frames, sb_frame), SB_ITEM_COUNT(&self->frames, sb_frame));
        if (!self->is_blocked) self->frames.size = 0;
        if (is_last) release(thread);
    }
    add_running_time(&earlier->of[SB_CPU]);
    sb_tally closed = book.tally;
    closed.period = book.period;
    book.tally = (sb_tally){0};
    return closed;
}

const sb_book sb_wall_book = {.open = open_book,
                              .look = look,
                              .enter = enter_sample,
                              .settle = settle,
                              .hear = hear,
                              .adopt = adopt,
                              .slow_down = slow_down,
                              .catch_up = catch_up,
                              .preview = preview,
                              .close = close_interval};
