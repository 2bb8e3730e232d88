#include "children/ward.h"

#include "base/hash.h"
#include "children/writer.h"
#include "os/family.h"
#include "os/memory.h"
#include "os/process.h"

#include <string.h>

/* Less than this may be lost with a parent that dies just after its child. */
#define WORTH_A_RECEIPT (100 * SB_MILLISECOND)
#define RECEIPT_PATIENCE (300 * SB_MILLISECOND)

/* It stays mapped after leaving, since any thread may look at it. */
static sb_mailbox *box;
static size_t box_size;
static bool has_posted;
static sb_task ear;
static atomic_bool is_deaf;

void sb_ward_begin(sb_mailbox *own) {
    sb_pages_free(box, box_size);
    box_size = sb_mailbox_size(); /* a later run may have others */
    box = own;
    has_posted = false;
    ear.handle = 0;
    if (box) box->child = (int)sb_process_id();
}

void sb_ward_leave(void) {
    if (box) sb_mailbox_close(box);
}

bool sb_is_ward(void) {
    return box && !sb_mailbox_is_closed(box);
}

bool sb_ward_check(void) {
    /* A keeper names its successor before it ends. */
    for (int seen = 0; sb_is_ward();) {
        const int keeper = box->keeper;
        if (keeper == seen) sb_ward_leave();
        if (keeper != seen && keeper > 0 && sb_thread_exists(keeper)) break;
        seen = keeper;
    }
    return sb_is_ward();
}

bool sb_ward_announce_exit(void) {
    if (box) box->is_exiting = true;
    return sb_ward_check();
}

sb_demand sb_ward_demand(void) {
    return sb_is_ward() ? (sb_demand){box->wanted_kinds, box->wanted_hz} : (sb_demand){0};
}

unsigned sb_ward_open_call(void) {
    const unsigned call = sb_is_ward() ? box->call : 0;
    return call && call != box->answered ? call : 0;
}

void sb_ward_answer(unsigned call) {
    box->answered = call;
}

static void hear(void *wake) {
    for (unsigned seen = box->bell; !is_deaf; seen = box->bell) {
        sb_event_notify(wake);
        sb_shared_word_wait(&box->bell, seen);
    }
}

int sb_ward_start_hearing(sb_event *wake) {
    is_deaf = false;
    if (box->answered == 0) box->answered = box->call;
    ear = (sb_task){.name = SB_EAR_NAME, .run = hear, .argument = wake};
    return sb_task_start(&ear);
}

void sb_ward_stop_hearing(void) {
    if (!ear.handle) return;
    is_deaf = true;
    sb_mailbox_ring(box);
    sb_task_join(&ear);
}

static bool await_receipt(const sb_letter *letter) {
    const int64_t deadline = sb_clock_now() + RECEIPT_PATIENCE;
    while (sb_is_ward() && sb_clock_now() < deadline) sb_sleep(2 * SB_MILLISECOND);
    return !sb_draft_withdraw(&letter->draft);
}

static void add_tally(sb_letter *letter, const sb_tally *tally) {
    /* Samples matter more than their times. */
    const bool has_room_for_marks = tally->timeline.marks.size < box_size / 4;
    letter->report.stacks_taken[tally->kind] = (uint32_t)tally->stacks_taken;
    letter->report.own += tally->left_own;
    letter->report.unexplained += tally->left_unsampled;
    for (uint32_t id = 0; id < tally->samples.count; id++) {
        sb_child_sample sample = {tally->kind, .key = *sb_tally_key_of(tally, id),
                                  .values = *sb_tally_values(tally, id)};
        const bool is_repeated =
            sample.key.activity == SB_RUNNING && sb_kinds[tally->kind].builds_on;
        sample.frames = sb_tally_frames(tally, sample.key.stack, &sample.depth);
        if (has_room_for_marks)
            sample.marks = sb_timeline_of(&tally->timeline, id, &sample.mark_count);
        if (sb_values_any(&sample.values) && !is_repeated && sample.depth > 0)
            sb_letter_add(letter, &sample, sb_tally_child(tally, &sample.key));
    }
}

bool sb_ward_post_tallies(const sb_tallies *tallies, const sb_engine *engine, bool is_last,
                          bool has_journal) {
    if (!sb_is_ward()) return false;
    char name[SB_THREAD_NAME_SIZE] = "";
    engine->name_of(sb_threads_first(), name);
    sb_letter letter = sb_letter_begin(box, name);
    for (const sb_tally *tally = tallies->of; tally < tallies->of + SB_KIND_COUNT; tally++)
        if (tally->period > 0) add_tally(&letter, tally);
    uint32_t *of_wall = &letter.report.stacks_taken[SB_WALL];
    *of_wall -= SB_MIN(*of_wall, letter.report.stacks_taken[SB_CPU]);
    const int64_t used = is_last ? sb_clock_process_cpu() : 0;
    letter.report.fate = is_last ? SB_CHILD_EXITS : SB_CHILD_GOES_ON;
    letter.report.lifelong_cpu = SB_MIN(used, SB_LONGEST_REPORT);
    letter.report.wants_receipt =
        has_journal && !has_posted && letter.report.lifelong_cpu > WORTH_A_RECEIPT;
    has_posted = true;
    return sb_ward_check() && sb_letter_post(&letter) &&
           (!letter.report.wants_receipt || await_receipt(&letter));
}

typedef struct posting {
    sb_letter letter;
    int64_t sampled;
    bool has_samples;
    bool is_under_a_period; /* so that only its first tick is a fair sample of it */
} posting;

static void add_sample(void *context, const sb_raw_sample *raw) {
    posting *self = context;
    sb_child_sample sample = {SB_CPU, .frames = raw->frames, .depth = raw->depth};
    if (raw->thread) {
        sample.key = sb_tally_key_for(self->letter.name, &raw->context);
        sample.values.of[SB_TIME] = raw->weight.sampled;
        sample.pool = raw->weight.is_first_tick || !self->is_under_a_period;
        self->sampled += raw->weight.sampled;
    } else {
        sample.kind = raw->event.kind;
        sample.key = sb_tally_key_for(raw->event.thread_name, &raw->context);
        sample.values = (sb_values){{raw->event.count, raw->event.amount}};
    }
    /* These kinds' events are no samples, and only their books could make any of them. */
    if (raw->depth == 0 ||
        (!raw->thread && (sb_kinds[sample.kind].is_timed || sb_kind_is_state(sample.kind))))
        return;
    const sb_moment moment = sb_moment_of_sample(raw, raw->thread ? raw->weight.sampled : 0);
    const sb_mark mark = sb_mark_of(moment.from, moment.to, raw->thread != NULL, &sample.values);
    sample.key.thread = moment.thread;
    sample.marks = &mark;
    sample.mark_count = moment.to != 0;
    self->has_samples = true;
    self->letter.report.stacks_taken[sample.kind]++;
    sb_letter_add(&self->letter, &sample, NULL);
}

/* Nobody has looked at it while it was not running. */
static void add_waiting(sb_letter *letter, int64_t time) {
    const sb_frame frame = sb_frame_marker(SB_MARKER_UNSAMPLED);
    sb_child_sample sample = {SB_WALL, .key = sb_tally_key_for(letter->name, &(sb_context_copy){0}),
                              .frames = &frame, .depth = 1, .values = {{time}}};
    sample.key.activity = SB_WAITING;
    if (time > 0) sb_letter_add(letter, &sample, NULL);
}

static uint32_t pool_for(const posting *self, sb_child_fate fate) {
    const unsigned sort = 2 * (unsigned)fate + self->is_under_a_period;
    return 1 + (uint32_t)(sb_hash_bytes(sort, self->letter.name, sizeof self->letter.name) %
                          (SB_CHILD_POOLS - 1));
}

static int64_t unposted_cpu(const sb_thread *thread) {
    return sb_own_cpu() - thread->first_cpu - thread->account.charged;
}

bool sb_ward_post_samples(sb_opening *opening, sb_child_fate fate) {
    if (!sb_is_ward() || sb_threads_end() - sb_threads_first() != 1) return false;
    sb_thread *thread = sb_threads_first();
    char name[SB_THREAD_NAME_SIZE] = "";
    sb_thread_own_name(name);
    posting self = {.letter = sb_letter_begin(box, name),
                    .is_under_a_period = unposted_cpu(thread) < thread->engine.period};
    if (!sb_recorder_peek(add_sample, &self)) return false;

    const int64_t span = unposted_cpu(thread);
    const sb_cpu_reading now = sb_cpu_read();
    sb_child_report *report = &self.letter.report;
    report->own = SB_MAX(now.profiler - opening->first_cpu.profiler, 0);
    report->unexplained = now.process - opening->first_cpu.process - report->own - self.sampled;
    report->lag = span - self.sampled;
    /* A longer lag is no chance: something has kept the samples away. */
    report->pool = report->lag < thread->engine.period * 3 / 2 ? pool_for(&self, fate) : 0;
    report->lifelong_cpu = now.process;
    report->fate = fate;
    if (fate == SB_CHILD_EXITS &&
        sb_kinds_need(opening->config->profiles | sb_ward_demand().kinds, SB_NEEDS_BLOCKED_STACKS))
        add_waiting(&self.letter, sb_clock_now() - opening->began - span);
    if ((self.has_samples && !sb_ward_check()) || !sb_letter_post(&self.letter)) return false;
    sb_recorder_discard();
    opening->first_cpu = now;
    thread->account.charged += span;
    return true;
}
