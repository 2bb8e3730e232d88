#include "children/guardian.h"

#include "base/after_fork.h"
#include "base/counters.h"
#include "base/log.h"
#include "children/endings.h"
#include "children/reader.h"
#include "os/family.h"
#include "os/memory.h"

#define MOST_WARDS 1024
#define MOST_WHEN_SCARCE 32
/* For another thread's fork; for a child to begin; between two looks at whether it lives. */
#define PATIENCE SB_SECOND
#define KEEPER_PATIENCE (100 * SB_MILLISECOND)
#define EXIT_PATIENCE (100 * SB_MILLISECOND)

typedef struct ward {
    _Atomic(sb_mailbox *) box; /* NULL while the entry is free */
    int64_t forked_at, seen_alive_at;
    bool has_posted;
} ward;

/* Forking threads add wards, and the collector removes them. It reads without the lock. */
static sb_mutex lock;
static ward wards[MOST_WARDS];
static atomic_uint wards_used, ward_count, strays;
static atomic_bool is_accepting;
static _Atomic sb_thread_id keeper;
static sb_progress has_keeper;

/* Held throughout a fork, since each child gets every mailbox that has not been withheld yet. */
static sb_mutex forking;
static SB_THREAD_LOCAL volatile bool holds_forking;
static SB_THREAD_LOCAL volatile unsigned forks_under_way; /* a signal handler may fork too */
static _Atomic(sb_mailbox *) newest;
static unsigned forks;

static sb_endings endings;
static atomic_uint wanted_kinds, wanted_hz, last_call;

#define FOR_EACH_WARD(at)                                                                          \
    for (ward * (at) = wards; (at) < wards + wards_used; (at)++)                                   \
        if ((at)->box)

static unsigned most_wards(void) {
    return sb_mailboxes_are_scarce() ? MOST_WHEN_SCARCE : MOST_WARDS;
}

static void brief(sb_mailbox *box) {
    box->keeper = (int)keeper;
    if (!sb_mailboxes_are_for_life()) return;
    box->wanted_kinds = wanted_kinds;
    box->wanted_hz = wanted_hz;
    box->call = last_call;
    sb_mailbox_ring(box);
}

void sb_guardian_open(sb_demand demand) {
    wanted_kinds = demand.kinds;
    wanted_hz = demand.hz;
    last_call = 1;
    has_keeper.reached = 0;
    is_accepting = true;
}

void sb_guardian_stand(sb_thread_id thread) {
    sb_mutex_lock(&lock);
    keeper = thread;
    FOR_EACH_WARD (at) at->box->keeper = (int)thread;
    sb_mutex_unlock(&lock);
    sb_progress_set(&has_keeper, 1);
}

void sb_guardian_before_fork(bool is_running) {
    if (forks_under_way++ > 0 || !is_running) return;
    const int64_t now = sb_clock_now();
    holds_forking = sb_progress_wait(&has_keeper, 1, now + KEEPER_PATIENCE) &&
                    sb_mutex_lock_until(&forking, now + PATIENCE);
    if (!holds_forking || !is_accepting || ward_count >= most_wards()) return;
    newest = sb_shared_pages_alloc(sb_mailbox_size());
    if (newest) brief(newest);
}

static void enlist(sb_mailbox *box) {
    sb_mutex_lock(&lock);
    unsigned index = 0;
    while (index < wards_used && wards[index].box) index++;
    wards[index].forked_at = sb_clock_now();
    wards[index].seen_alive_at = 0;
    wards[index].has_posted = false;
    brief(box);
    ward_count++;
    wards[index].box = box;
    if (index == wards_used) wards_used++;
    sb_mutex_unlock(&lock);
    if (++forks % (most_wards() / 8) == 0)
        sb_recorder_wake();
    else
        sb_recorder_tell_news();
}

void sb_guardian_after_fork(void) {
    if (forks_under_way == 1 && holds_forking) {
        sb_mailbox *box = newest;
        if (box) sb_shared_pages_withhold(box, sb_mailbox_size());
        newest = NULL;
        if (box) enlist(box);
        strays += !box;
        holds_forking = false;
        sb_mutex_unlock(&forking);
    }
    if (forks_under_way > 0) forks_under_way--;
}

sb_mailbox *sb_guardian_in_child(void) {
    if (holds_forking && forks_under_way == 1) return newest;
    sb_pages_free(newest, sb_mailbox_size());
    return NULL;
}

SB_AFTER_FORK {
    sb_mutex_reset(&lock);
    sb_mutex_reset(&forking);
    forks_under_way = 0;
    holds_forking = false;
    is_accepting = false;
    endings = (sb_endings){0};
    newest = NULL;
    wards_used = ward_count = strays = 0;
}

unsigned sb_guardian_count_wards(void) {
    return ward_count;
}

unsigned sb_guardian_count_strays(void) {
    return strays;
}

static void release(ward *from) {
    sb_mutex_lock(&lock);
    sb_mailbox *box = atomic_exchange(&from->box, NULL);
    ward_count--;
    sb_mutex_unlock(&lock);
    sb_mailbox_close(box);
    sb_mailbox_ring(box);
    sb_pages_free(box, sb_mailbox_size());
}

void sb_guardian_resign(void) {
    is_accepting = false;
    FOR_EACH_WARD (at) release(at);
}

void sb_guardian_demand(sb_demand demand, bool calls) {
    sb_mutex_lock(&lock);
    wanted_kinds = demand.kinds;
    wanted_hz = demand.hz;
    last_call += calls;
    FOR_EACH_WARD (at) brief(at->box);
    sb_mutex_unlock(&lock);
}

unsigned sb_guardian_count_silent(void) {
    unsigned count = 0;
    FOR_EACH_WARD (at) {
        const unsigned answered = at->box->answered;
        count += answered != 0 && answered != last_call && !sb_mailbox_is_closed(at->box);
    }
    return count;
}

typedef struct hearing {
    const sb_mail_round *round;
    ward *from;
    bool has_ended, wants_receipt;
} hearing;

static uint32_t source_of(const ward *from) {
    return (uint32_t)(from - wards) + 1;
}

static void hear(void *context, const sb_child_report *report) {
    hearing *self = context;
    self->from->has_posted = true;
    self->has_ended = self->has_ended || report->fate != SB_CHILD_GOES_ON;
    self->wants_receipt = report->wants_receipt != 0;
    sb_endings_hear(&endings, report);
    sb_books_hear(self->round->books, source_of(self->from), report);
}

static void adopt(void *context, sb_child_sample *sample) {
    const hearing *self = context;
    sample->source = source_of(self->from);
    sb_books_adopt(self->round->books, sample);
}

static bool read_mail(hearing *self, sb_buffer *bytes) {
    static bool warned;
    if (!sb_mailbox_empty(self->from->box, bytes)) return false;
    if (sb_letters_read(bytes, &(sb_letter_visitor){hear, adopt, self})) return true;
    sb_count(STACKBEAT_SAMPLES_DROPPED);
    sb_log(warned ? SB_LOG_INFO : SB_LOG_WARN, "dropped the damaged samples of a child");
    warned = self->has_ended = true;
    return true;
}

static bool is_gone(ward *which, int64_t now) {
    const int child = which->box->child;
    if (child <= 0) return now - which->forked_at > PATIENCE;
    if (now - which->seen_alive_at < PATIENCE) return false;
    which->seen_alive_at = now;
    return !sb_thread_exists(child);
}

static void visit(const sb_mail_round *round, ward *from, int64_t now, sb_buffer *bytes) {
    sb_mailbox *box = from->box;
    hearing self = {round, from, .has_ended = round->is_last || sb_mailbox_is_closed(box)};
    read_mail(&self, bytes);
    while (round->is_last && box->is_exiting && !from->has_posted && !sb_mailbox_is_closed(box) &&
           sb_clock_now() < now + EXIT_PATIENCE) {
        sb_sleep(SB_MILLISECOND);
        read_mail(&self, bytes);
    }
    if (!self.has_ended && !is_gone(from, now)) return;
    if (self.wants_receipt) round->secure(round->context);
    sb_mailbox_close(box);
    if (!read_mail(&self, bytes)) sb_count_shortage("a child's samples were lost");
    if (from->has_posted) sb_books_hear(round->books, source_of(from), &(sb_child_report){0});
    release(from);
}

/* A fork that is under way ends with a ward. */
static void stop_accepting(void) {
    if (atomic_exchange(&is_accepting, false) &&
        sb_mutex_lock_until(&forking, sb_clock_now() + PATIENCE))
        sb_mutex_unlock(&forking);
}

bool sb_guardian_collect(const sb_mail_round *round) {
    if (round->is_last) stop_accepting();
    if (ward_count == 0 && !sb_endings_are_open(&endings)) return false;
    const int64_t now = sb_clock_now();
    sb_buffer bytes = {0};
    bool awaits_mail = false;
    FOR_EACH_WARD (at) {
        visit(round, at, now, &bytes);
        awaits_mail = awaits_mail || (at->box && !at->has_posted);
    }
    sb_buffer_free(&bytes);
    const int64_t time = sb_endings_settle(&endings, sb_reaped_cpu());
    if (time > 0) sb_books_hear(round->books, 0, &(sb_child_report){.unexplained = time});
    return awaits_mail;
}
