/* The stall profile: only the time inside slow turns of an event loop, and slow spans. Several
 * times in each threshold it looks at what the threads are at. A turn's two ends are exact, and a
 * span's are halfway between two looks. */
#include "base/alloc.h"
#include "base/counters.h"
#include "kinds/blocked.h"
#include "kinds/book.h"
#include "kinds/stall/trail.h"
#include "kinds/stall/turns.h"

#include <string.h>

/* In a threshold, which is how long each look must be remembered. */
#define FEWEST_LOOKS 4
#define MOST_LOOKS 100
#define USUAL_GAP (25 * SB_MILLISECOND)
/* The caps on work: for the threads that have had a turn or a span, and for the rest. */
#define KNOWN_PER_SECOND 8000
#define OTHERS_PER_SECOND 2000
/* A look that comes this late, for no reason that our own clocks know, follows a stop. */
#define LEAST_STOP (20 * SB_MILLISECOND)
/* Less may be the kernel's work, which no clock of the thread's has. */
#define LEAST_UNSEEN_WAIT SB_MILLISECOND

typedef struct sb_watch {
    int64_t looked_at, cpu;
    int64_t queue_time; /* negative if it was not read at the last look */
    sb_occupation occupation;
    int64_t span_began;
    int64_t idle_until, stopped_until; /* no turn, and nothing at all, counts from before these */
    uint32_t blocked;                  /* its stack at the last look */
    bool is_known;
    bool is_idle, has_idled; /* has waited for work in the middle of a turn */
    sb_trail trail;
} watch;

static struct book {
    sb_tally tally, seen;
    const sb_engine *engine;
    int64_t threshold, gap, began;
    unsigned slowdown;
    int64_t next_round;
    size_t next_other;
    int64_t own_time, own_time_read_at;
    int64_t stop_length, stop_ended;
    bool has_spans;
} book;

static int64_t own_time(void) {
    return sb_own_cpu() + book.engine->queue_time_of(&(sb_thread){.id = sb_thread_self()});
}

static void open_book(const sb_opening *opening) {
    const int64_t threshold = opening->config->stall_threshold;
    book = (struct book){
        .engine = opening->engine,
        .threshold = threshold,
        .gap = SB_MAX(SB_MIN(threshold / FEWEST_LOOKS, USUAL_GAP), threshold / MOST_LOOKS),
        .began = opening->began,
        .slowdown = 1,
        .next_round = sb_clock_now()};
    sb_recorder_stamps |= SB_STAMPS_FOR_STALLS;
    sb_stall_threshold = threshold;
}

static void slow_down(unsigned factor, int64_t period) {
    (void)period;
    book.slowdown = factor;
}

static watch *watch_of(sb_thread *thread) {
    if (thread->account.stall) return thread->account.stall;
    watch *added = thread->account.stall = sb_alloc(1, sizeof *added);
    if (added)
        *added = (watch){sb_clock_now(), book.engine->cpu_of(thread), -1,
                         .stopped_until = book.began, .blocked = SB_NONE};
    else
        sb_count_shortage("a thread is missing from the stall profile");
    return added;
}

static bool has_span(const sb_occupation *occupation) {
    return memcmp(&occupation->span, &(sb_span){0}, sizeof(sb_span)) != 0;
}

static bool is_occupied(const sb_occupation *occupation) {
    return occupation->turn_began || has_span(occupation);
}

/* These two are SB_NEVER if it had none at the last look. */
static int64_t turn_start(const watch *self) {
    return self->occupation.turn_began && !self->is_idle
               ? SB_MAX(SB_MAX(self->occupation.turn_began, self->idle_until), self->stopped_until)
               : SB_NEVER;
}

static int64_t span_start(const watch *self) {
    return has_span(&self->occupation) ? SB_MAX(self->span_began, self->stopped_until) : SB_NEVER;
}

static void enter_if_stall(sb_thread *thread, watch *self, int64_t from, int64_t to) {
    if (from == SB_NEVER || to - from < book.threshold) return;
    char name[SB_THREAD_NAME_SIZE] = "";
    book.engine->name_of(thread, name);
    const sb_stall stall = {
        from, to, thread->id,
        sb_tally_key_for(name, &(sb_context_copy){.span = self->occupation.span})};
    sb_trail_enter(&self->trail, &stall, &book.seen, &book.tally);
}

static uint32_t remember(const sb_context_copy *context, const sb_frame *frames, size_t depth) {
    if (depth == 0) return SB_NONE;
    return sb_tally_add(&book.seen, sb_tally_key_for("", context), frames, depth, (sb_values){0});
}

static uint32_t read_stack(sb_thread *thread, int64_t *cpu, const sb_span *span,
                           bool *awaits_work) {
    sb_blocked_stack stack;
    const bool is_blocked = sb_read_blocked(book.engine, thread, *cpu, &stack);
    *awaits_work = stack.found.awaits_work;
    if (!is_blocked) return SB_NONE;
    *cpu = stack.found.cpu;
    stack.found.context.span = *span;
    return remember(&stack.found.context, stack.frames, stack.depth);
}

typedef struct finding {
    sb_step step;
    sb_occupation occupation;
    bool is_idle;
} finding;

/* Most turns are over long before their stack or their queueing could matter. */
static void find_out(sb_thread *thread, watch *self, int64_t cpu, finding *out) {
    sb_occupation *now = &out->occupation;
    *now = sb_occupation_at(thread->context);
    if (now->turn_began < book.began) now->turn_began = 0;
    self->is_known = self->is_known || is_occupied(now);
    const bool matters =
        has_span(now) || (now->turn_began && out->step.to - now->turn_began > book.gap / 4);
    const int64_t queue_time =
        matters || self->queue_time >= 0 ? book.engine->queue_time_of(thread) : -1;
    out->step.ran = SB_MAX(cpu - self->cpu, 0);
    out->step.queued = self->queue_time >= 0 ? SB_MAX(queue_time - self->queue_time, 0) : 0;
    out->is_idle = false;
    out->step.blocked_after =
        matters ? read_stack(thread, &cpu, &now->span, &out->is_idle) : SB_NONE;
    self->queue_time = matters ? queue_time : -1;
    self->cpu = cpu;
}

static int64_t middle_of(const sb_step *step) {
    return step->from + (step->to - step->from) / 2;
}

/* A thread that takes turns at being the loop, as Tokio's do, is idle elsewhere in between. */
static void follow_idleness(sb_thread *thread, watch *self, const finding *found) {
    const sb_step *step = &found->step;
    const int64_t middle = middle_of(step);
    const int64_t blocked = step->to - step->from - step->ran - step->queued;
    if (book.stop_ended > step->from && blocked > book.stop_length / 2)
        self->stopped_until = step->to;
    if (found->is_idle && found->occupation.turn_began == self->occupation.turn_began)
        enter_if_stall(thread, self, turn_start(self), middle);
    const bool is_unseen = step->blocked_before == SB_NONE && step->blocked_after == SB_NONE;
    if (self->is_idle || found->is_idle)
        self->idle_until = middle;
    else if (self->has_idled && is_unseen && self->queue_time >= 0 && blocked > LEAST_UNSEEN_WAIT)
        self->idle_until = step->to;
    self->is_idle = found->is_idle;
    self->has_idled = self->has_idled || (found->is_idle && found->occupation.turn_began);
}

static void follow_span(sb_thread *thread, watch *self, const finding *found) {
    if (memcmp(&found->occupation.span, &self->occupation.span, sizeof(sb_span)) == 0) return;
    enter_if_stall(thread, self, span_start(self), middle_of(&found->step));
    self->span_began = middle_of(&found->step);
}

static void look_at(sb_thread *thread, watch *self) {
    const int64_t cpu = book.engine->cpu_of(thread);
    const int64_t now = sb_clock_now();
    if (cpu < 0) return;
    const int64_t earliest = SB_MIN(SB_MIN(turn_start(self), span_start(self)), self->looked_at);
    sb_trail_forget(&self->trail, SB_MAX(earliest, self->trail.entered_until), earliest);
    finding found = {{self->looked_at, now, 0, 0, self->blocked, self->blocked},
                     self->occupation,
                     self->is_idle};
    const bool lacks_stack = is_occupied(&self->occupation) && self->blocked == SB_NONE;
    if (cpu != self->cpu || lacks_stack) find_out(thread, self, cpu, &found);
    /* One that has neither run nor been blocked is queueing, which is reported only at its end. */
    if (found.step.ran == 0 && found.step.blocked_after == SB_NONE && self->queue_time >= 0 &&
        !found.is_idle && book.stop_ended <= self->looked_at)
        found.step.queued = now - self->looked_at;
    sb_trail_add_step(&self->trail, found.step);
    follow_idleness(thread, self, &found);
    follow_span(thread, self, &found);
    self->occupation = found.occupation;
    self->blocked = found.step.blocked_after;
    self->looked_at = now;
    book.has_spans = book.has_spans || has_span(&self->occupation);
    enter_if_stall(thread, self, SB_MIN(turn_start(self), span_start(self)), now);
}

/* Time for which this thread, too, has neither run nor been ready to. */
static void notice_stop(int64_t now) {
    const int64_t lateness = now - book.next_round;
    if (lateness < LEAST_STOP && now - book.own_time_read_at < SB_SECOND) return;
    const int64_t time = own_time();
    const int64_t unexplained = lateness - (time - book.own_time);
    book.own_time = time;
    book.own_time_read_at = now;
    if (unexplained < LEAST_STOP) return;
    book.stop_length = unexplained;
    book.stop_ended = now;
}

static int64_t look(void) {
    const int64_t now = sb_clock_now();
    /* Waking up costs more than a round, so one comes early if the collector is awake anyway. */
    if (now < book.next_round - book.gap / 2) return book.next_round;
    notice_stop(now);
    const size_t count = (size_t)(sb_threads_end() - sb_threads_first());
    const size_t first = book.next_other;
    int64_t others_left = 1 + book.gap * OTHERS_PER_SECOND / SB_SECOND;
    int64_t known = 0;
    for (size_t i = 0; i < count; i++) {
        sb_thread *thread = sb_threads_first() + (first + i) % count;
        const bool is_known = thread->account.stall && thread->account.stall->is_known;
        if (thread->state != SB_THREAD_LIVE || (!is_known && others_left == 0)) continue;
        if (!is_known && others_left-- > 0) book.next_other = (first + i + 1) % count;
        known += is_known;
        watch *self = watch_of(thread);
        if (self) look_at(thread, self);
    }
    book.next_round =
        sb_clock_now() + book.slowdown * SB_MAX(book.gap, known * SB_SECOND / KNOWN_PER_SECOND);
    return book.next_round;
}

static sb_thread *thread_of(const sb_raw_sample *event) {
    sb_threads_lock();
    sb_thread *thread = sb_threads_find((sb_thread_id)event->thread_id);
    sb_threads_unlock();
    return thread;
}

/* An event is the end of a slow turn. */
static void enter(const sb_raw_sample *sample) {
    sb_thread *thread = sample->thread ? sample->thread : thread_of(sample);
    watch *self = thread && thread->state == SB_THREAD_LIVE ? watch_of(thread) : NULL;
    if (!self) return;
    if (sample->thread) {
        if (self->is_known)
            sb_trail_add_sighting(
                &self->trail, (sb_sighting){sample->time, remember(&sample->context, sample->frames,
                                                                   sample->depth)});
        return;
    }
    const int64_t began = sample->event.count;
    const int64_t ended = began + sample->event.amount;
    self->is_known = true;
    if (ended > self->looked_at) {
        notice_stop(sb_clock_now());
        look_at(thread, self);
    }
    if (began >= book.began)
        enter_if_stall(thread, self, SB_MAX(SB_MAX(began, self->idle_until), self->stopped_until),
                       ended);
}

static void settle(sb_thread *thread) {
    if (thread->account.stall) sb_trail_free(&thread->account.stall->trail);
    sb_free(thread->account.stall);
    thread->account.stall = NULL;
}

static void hear(uint32_t source, const sb_child_report *report) {
    (void)source;
    book.tally.stacks_taken += report->stacks_taken[SB_STALL];
}

static void adopt(const sb_child_sample *sample) {
    sb_tally_adopt(&book.tally, sample, (sb_values){{sample->values.of[SB_TIME]}});
}

static sb_tally preview(const sb_tallies *earlier) {
    (void)earlier;
    sb_tally lent = book.tally;
    lent.period = book.gap;
    lent.has_reports = book.has_spans;
    return lent;
}

static sb_tally close_interval(const sb_tallies *earlier, bool is_last) {
    const sb_tally closed = preview(earlier);
    sb_tally seen = book.seen;
    book.tally = book.seen = (sb_tally){0};
    for (sb_thread *thread = sb_threads_first(); thread < sb_threads_end(); thread++) {
        watch *self = thread->state == SB_THREAD_FREE ? NULL : thread->account.stall;
        if (self && is_last) settle(thread);
        if (!self || is_last) continue;
        sb_trail_move(&self->trail, &seen, &book.seen);
        self->blocked = sb_seen_move(self->blocked, &seen, &book.seen);
    }
    sb_tally_free(&seen);
    if (is_last) sb_recorder_stamps &= ~SB_STAMPS_FOR_STALLS;
    if (is_last) sb_stall_threshold = 0;
    return closed;
}

const sb_book sb_stall_book = {.open = open_book,
                               .look = look,
                               .enter = enter,
                               .settle = settle,
                               .hear = hear,
                               .adopt = adopt,
                               .slow_down = slow_down,
                               .preview = preview,
                               .close = close_interval};
