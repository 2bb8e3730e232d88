/* The CPU profile. Enters samples and reconciles them with the kernel's CPU clocks, so that time
 * which no sample caught is shown as such, and none is counted twice. */
#include "base/sort.h"
#include "code/modules.h"
#include "kinds/book.h"

#include <string.h>

/* A thread this many periods behind its clock is not merely between two samples. */
#define OVERDUE_PERIODS 4
/* A lone sample is poor evidence, so it may stand for at most this many more. */
#define LARGEST_SCALE 8
/* A running thread goes this many ticks without one by chance once in 3,000 times. */
#define UNLIKELY_TICKS 8

typedef struct claim {
    uint32_t pool;
    uint32_t sample;
} claim;

static struct ledger {
    sb_tally tally;
    const sb_engine *engine;
    sb_engine_rate rate;
    int64_t slowest_period; /* of this interval; the governor changes it */
    int64_t present_period;
    sb_cpu_reading accounted;
    int64_t balance; /* the process's time, less everything entered */
    uint64_t interval;
    uint64_t drains;
    sb_intern pools;  /* by start routine: time of short threads beyond what their samples say */
    sb_buffer claims; /* the samples that will share it */
} ledger;

static void slow_down(unsigned factor, int64_t period) {
    (void)factor;
    ledger.present_period = period;
    ledger.slowest_period = SB_MAX(ledger.slowest_period, period);
}

static void open_ledger(const sb_opening *opening) {
    ledger = (struct ledger){.engine = opening->engine,
                             .rate = opening->rate,
                             .accounted = opening->first_cpu,
                             .interval = 1};
    slow_down(1, opening->rate.period);
}

static int64_t look(void) {
    ledger.drains++;
    return SB_NEVER;
}

static uint32_t enter(sb_tally_key key, const sb_frame *frames, size_t depth, int64_t value,
                      sb_moment moment) {
    const uint32_t id = sb_tally_add_time(&ledger.tally, key, frames, depth, value, moment);
    if (id != SB_NONE) ledger.balance -= value;
    return id;
}

static void enter_marker(sb_tally_key key, sb_marker marker, int64_t value) {
    const sb_frame frame = sb_frame_marker(marker);
    enter(key, &frame, 1, value, (sb_moment){.thread = key.thread});
}

static int64_t cpu_now(const sb_thread *thread) {
    return thread->state == SB_THREAD_LIVE ? ledger.engine->cpu_of(thread) : thread->last_cpu;
}

static void count_missed_ticks(sb_thread *thread) {
    const int64_t ticked = ledger.engine->ticked_of ? ledger.engine->ticked_of(thread) : -1;
    const int64_t cpu = ticked < 0 ? -1 : cpu_now(thread) - thread->first_cpu;
    const int64_t used = cpu - thread->account.seen_cpu;
    /* A backlog can have begun before the last drain. */
    const int64_t carried = SB_MIN(thread->account.missed, thread->account.newly_missed);
    const int64_t missed = used < 0 ? 0 : used - (ticked - thread->account.seen_ticked);
    thread->account.missed = SB_MAX(carried, 0) + missed;
    thread->account.newly_missed = missed;
    /* Ticks land on a thread at worst like random events. This is three standard deviations. */
    thread->account.is_beyond_chance =
        missed > 0 &&
        (double)missed * (double)missed > 9.0 * (double)used * (double)ledger.rate.resolution;
    if (used < 0) return;
    thread->account.seen_cpu = cpu;
    thread->account.seen_ticked = ticked;
}

/* A backlog with its ticks was one long system call, from which the stack is returning. One without
 * them could have been anywhere. */
static int64_t dodged_part(sb_thread *thread, int64_t backlog) {
    const bool is_long = backlog > UNLIKELY_TICKS * ledger.rate.resolution;
    if (!thread->account.is_beyond_chance && !(is_long && thread->account.missed > backlog / 2))
        return 0;
    thread->account.missed -= backlog;
    thread->account.dodged += backlog;
    sb_threads_have_dodged = true;
    return backlog;
}

/* Brings what is known of the thread up to date, once in each drain. Returns its name. */
static const char *review(sb_thread *thread) {
    char *name = thread->account.name;
    if (thread->account.reviewed_at == ledger.drains) return name;
    thread->account.reviewed_at = ledger.drains;
    count_missed_ticks(thread);
    if (thread->state == SB_THREAD_LIVE) ledger.engine->name_of(thread, name);
    if (thread->state == SB_THREAD_ENDED && thread->last_name[0])
        memcpy(name, thread->last_name, SB_THREAD_NAME_SIZE);
    return name;
}

static void write_off(sb_thread *thread, int64_t time) {
    sb_tally_key key = sb_tally_key_for(review(thread), &(sb_context_copy){0});
    key.thread = sb_moment_if_kept(0, 0, thread->id).thread;
    enter_marker(key, SB_MARKER_UNSAMPLED, time);
    thread->account.charged += time;
}

/* A late signal also carries the time that was written off while we waited for it. */
static int64_t less_written_off(sb_thread *thread, int64_t time, int64_t at_least) {
    const int64_t repeated = SB_MIN(thread->account.written_off, time - at_least);
    if (repeated <= 0) return time;
    thread->account.written_off -= repeated;
    return time - repeated;
}

static void enter_sample(const sb_raw_sample *sample) {
    sb_thread *thread = sample->thread;
    const sb_tally_key key = sb_tally_key_for(review(thread), &sample->context);
    const int64_t dodged = dodged_part(thread, sample->weight.backlog);
    const int64_t unsampled = less_written_off(thread, sample->weight.unsampled + dodged, 0);
    if (unsampled > 0) write_off(thread, unsampled);
    const int64_t time =
        less_written_off(thread, sample->weight.sampled - dodged, ledger.rate.period);
    const uint32_t id =
        time ? enter(key, sample->frames, sample->depth, time, sb_moment_of_sample(sample, time))
             : SB_NONE;
    if (id == SB_NONE) return;
    ledger.tally.stacks_taken++;
    thread->account.charged += time;
    if (!sample->weight.is_first_tick) return;
    thread->account.first_sample = id;
    thread->account.first_sample_interval = ledger.interval;
}

static int64_t lag_of(const sb_thread *thread, int64_t cpu) {
    return cpu - thread->first_cpu - thread->account.charged;
}

static int64_t smallest_entry(void) {
    return SB_MAX(ledger.rate.period, ledger.rate.resolution);
}

static int64_t coarsest_step(void) {
    return SB_MAX(ledger.slowest_period, ledger.rate.resolution);
}

/* Most short threads get no sample. Their exact time is pooled by start routine and shared among
 * the samples that the others got, which holds even if the scheduler lines them up with the tick.
 */
static void add_to_pool(uintptr_t routine, int64_t lag, uint32_t first_sample) {
    const uint32_t pool = sb_intern_add(&ledger.pools, &routine, sizeof routine);
    if (pool == SB_NONE) return;
    *sb_intern_value(&ledger.pools, pool) += lag;
    if (first_sample != SB_NONE)
        sb_buffer_append(&ledger.claims, &(claim){pool, first_sample}, sizeof(claim));
}

/* Brief children are pooled likewise. */
static void hear(uint32_t source, const sb_child_report *report) {
    (void)source;
    ledger.tally.stacks_taken += report->stacks_taken[SB_CPU];
    ledger.balance += report->unexplained;
    ledger.accounted.profiler -= report->own;
    ledger.accounted.process -= report->own;
    if (report->pool) add_to_pool(report->pool, report->lag, SB_NONE);
}

static void adopt(const sb_child_sample *sample) {
    const int64_t time = sample->values.of[SB_TIME];
    const uint32_t id = sb_tally_adopt(&ledger.tally, sample, (sb_values){{time}});
    if (id == SB_NONE) ledger.balance += time;
    if (sample->pool && time >= ledger.rate.resolution) add_to_pool(sample->pool, 0, id);
}

static void settle(sb_thread *thread) {
    if (thread->last_cpu < 0) return;
    const int64_t lag = lag_of(thread, thread->last_cpu);
    if (thread->start_routine && thread->last_cpu < coarsest_step())
        add_to_pool(thread->start_routine, lag,
                    thread->account.first_sample_interval == ledger.interval
                        ? thread->account.first_sample
                        : SB_NONE);
    else if (lag > OVERDUE_PERIODS * coarsest_step())
        write_off(thread, lag);
}

static int by_pool(const void *left, const void *right) {
    const uint32_t a = ((const claim *)left)->pool;
    const uint32_t b = ((const claim *)right)->pool;
    return (a > b) - (a < b);
}

static void share_pool(uint32_t pool, const claim *claims, size_t count) {
    int64_t rest = *sb_intern_value(&ledger.pools, pool);
    const int64_t tick = ledger.rate.resolution;
    const int64_t largest = tick * (int64_t)SB_MAX(count, LARGEST_SCALE);
    int64_t share = count ? rest / (int64_t)count : 0;
    share = share < -tick ? -tick : SB_MIN(share, largest);
    for (size_t i = 0; i < count; i++)
        sb_tally_values(&ledger.tally, claims[i].sample)->of[SB_TIME] += share;
    ledger.balance -= share * (int64_t)count;
    rest -= share * (int64_t)count;
    if (rest < coarsest_step()) return;

    const uintptr_t routine = *(const uintptr_t *)sb_intern_key(&ledger.pools, pool, NULL);
    const sb_frame frames[] = {sb_frame_marker(SB_MARKER_UNSAMPLED), sb_frame_make(routine + 1, 0)};
    enter((sb_tally_key){0}, frames, sb_modules_find_permanent(routine) ? 2 : 1, rest,
          (sb_moment){0});
}

static void share_pools(void) {
    claim *claims = SB_ITEMS(&ledger.claims, claim);
    const size_t count = SB_ITEM_COUNT(&ledger.claims, claim);
    sb_sort(claims, count, sizeof *claims, by_pool);
    size_t end = 0;
    for (uint32_t pool = 0; pool < ledger.pools.count; pool++) {
        const size_t start = end;
        while (end < count && claims[end].pool == pool) end++;
        share_pool(pool, end > start ? claims + start : NULL, end - start);
    }
    sb_intern_free(&ledger.pools);
    sb_buffer_free(&ledger.claims);
}

/* Returns the time that living threads have used and that their next samples will cover. */
static int64_t audit_threads(void) {
    int64_t outstanding = 0;
    for (sb_thread *thread = sb_threads_first(); thread < sb_threads_end(); thread++) {
        if (thread->state == SB_THREAD_FREE) continue;
        const int64_t cpu = cpu_now(thread);
        const int64_t lag = cpu < 0 ? 0 : lag_of(thread, cpu);
        if (lag > OVERDUE_PERIODS * coarsest_step() && thread->records_pending == 0) {
            write_off(thread, lag);
            thread->account.written_off += lag;
        } else {
            outstanding += lag;
        }
    }
    return outstanding;
}

static void catch_up(void) {
    share_pools();
    audit_threads();
}

/* From half of the limit on, samples lose their spans and threads. */
static bool is_filling(void) {
    return sb_tally_memory(&ledger.tally) >= SB_TALLY_LIMIT * 3 / 8;
}

static sb_tally preview(const sb_tallies *earlier) {
    (void)earlier;
    const sb_cpu_reading now = sb_cpu_read();
    const int64_t own = now.profiler - ledger.accounted.profiler;
    const int64_t unexplained = ledger.balance + now.process - ledger.accounted.process - own;
    sb_tally lent = ledger.tally;
    lent.period = ledger.rate.period;
    lent.pending_own = own >= smallest_entry() ? own : 0;
    lent.pending_unsampled = unexplained >= smallest_entry() ? unexplained : 0;
    return lent;
}

static sb_tally close_interval(const sb_tallies *earlier, bool is_last) {
    (void)earlier;
    share_pools();
    const int64_t outstanding = audit_threads();
    const sb_cpu_reading now = sb_cpu_read();
    ledger.balance += now.process - ledger.accounted.process;
    ledger.accounted.process = now.process;

    /* Amounts too small to matter wait, so that an idle process has nothing to send. */
    int64_t own = now.profiler - ledger.accounted.profiler;
    if (own >= smallest_entry()) {
        enter_marker((sb_tally_key){0}, SB_MARKER_PROFILER, own);
        ledger.accounted.profiler = now.profiler;
        own = 0;
    }
    const int64_t unexplained = ledger.balance - own - (is_last ? 0 : outstanding);
    if (unexplained >= (is_last ? smallest_entry() : coarsest_step()))
        enter_marker((sb_tally_key){0}, SB_MARKER_UNSAMPLED, unexplained);

    sb_tally closed = ledger.tally;
    closed.left_own = is_last ? own : 0;
    closed.left_unsampled = is_last ? ledger.balance - own : 0;
    closed.period = ledger.rate.period;
    ledger.tally = (sb_tally){0};
    ledger.slowest_period = ledger.present_period;
    ledger.interval++;
    return closed;
}

const sb_book sb_cpu_book = {.open = open_ledger,
                             .look = look,
                             .enter = enter_sample,
                             .settle = settle,
                             .hear = hear,
                             .adopt = adopt,
                             .slow_down = slow_down,
                             .catch_up = catch_up,
                             .is_filling = is_filling,
                             .preview = preview,
                             .close = close_interval};
