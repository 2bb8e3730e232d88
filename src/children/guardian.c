#include "children/guardian.h"

#include "base/after_fork.h"
#include "base/alloc.h"
#include "base/counters.h"
#include "base/log.h"
#include "children/endings.h"
#include "children/reader.h"
#include "os/family.h"
#include "os/memory.h"

#define MOST_WARDS 1024
#define MOST_WHEN_SCARCE 32
/* For another thread's fork, which may be the one that a signal handler has interrupted. */
#define FORK_PATIENCE SB_SECOND
#define KEEPER_PATIENCE (100 * SB_MILLISECOND)

/* Forking threads fill these, one at a time. The collector empties them. */
typedef struct ward {
    _Atomic(sb_mailbox *) box; /* NULL while the entry is free */
    int64_t heard_at;
    bool has_posted;
} ward;

static ward wards[MOST_WARDS];
static atomic_uint wards_used, ward_count;
static atomic_bool is_accepting;
static _Atomic sb_thread_id keeper;
static sb_progress has_keeper;

/* Held throughout a fork, since each child gets every mailbox that has not been withheld yet. */
static sb_mutex forking;
static SB_THREAD_LOCAL bool holds_forking;
static SB_THREAD_LOCAL unsigned forks_under_way;
static _Atomic(sb_mailbox *) newest;
static unsigned forks;

static sb_endings endings;

static unsigned most_wards(void) {
    return sb_address_space_is_scarce() ? MOST_WHEN_SCARCE : MOST_WARDS;
}

void sb_guardian_open(void) {
    has_keeper.reached = 0;
    is_accepting = true;
}

void sb_guardian_stand(void) {
    keeper = sb_thread_self();
    sb_progress_set(&has_keeper, 1);
}

void sb_guardian_before_fork(bool is_running) {
    if (forks_under_way++ > 0 || !is_running || !is_accepting || ward_count >= most_wards()) return;
    const int64_t now = sb_clock_now();
    holds_forking = sb_progress_wait(&has_keeper, 1, now + KEEPER_PATIENCE) &&
                    sb_mutex_lock_until(&forking, now + FORK_PATIENCE);
    if (holds_forking && ward_count < most_wards())
        newest = sb_shared_pages_alloc(sb_mailbox_size());
}

static void enlist(sb_mailbox *box) {
    unsigned index = 0;
    while (index < wards_used && wards[index].box) index++;
    wards[index].heard_at = sb_clock_now();
    wards[index].has_posted = false;
    ward_count++;
    wards[index].box = box;
    if (index == wards_used) wards_used++;
    if (++forks % (most_wards() / 8) == 0)
        sb_recorder_wake();
    else
        sb_recorder_tell_news();
}

void sb_guardian_after_fork(void) {
    if (--forks_under_way > 0 || !holds_forking) return;
    sb_mailbox *box = newest;
    if (box && is_accepting) {
        sb_shared_pages_withhold(box, sb_mailbox_size());
        newest = NULL;
        enlist(box);
    } else if (box) {
        sb_mailbox_close(box);
        newest = NULL;
        sb_pages_free(box, sb_mailbox_size());
    }
    holds_forking = false;
    sb_mutex_unlock(&forking);
}

sb_guardianship sb_guardian_in_child(void) {
    const bool is_ours = holds_forking && forks_under_way == 1;
    if (!is_ours) sb_pages_free(newest, sb_mailbox_size());
    return (sb_guardianship){is_ours ? newest : NULL, keeper};
}

SB_AFTER_FORK {
    sb_mutex_reset(&forking);
    forks_under_way = 0;
    holds_forking = is_accepting = false;
    endings = (sb_endings){0};
    newest = NULL;
    wards_used = ward_count = 0;
}

bool sb_guardian_has_wards(void) {
    return ward_count > 0;
}

typedef struct hearing {
    sb_books *books;
    ward *from;
    bool has_ended;
} hearing;

static uint32_t source_of(const ward *from) {
    return (uint32_t)(from - wards) + 1;
}

static void hear(void *context, const sb_child_report *report) {
    hearing *self = context;
    self->from->heard_at = sb_clock_now();
    self->from->has_posted = true;
    self->has_ended = self->has_ended || report->fate != SB_CHILD_GOES_ON;
    sb_endings_hear(&endings, report);
    sb_books_hear(self->books, source_of(self->from), report);
}

static void adopt(void *context, sb_child_sample *sample) {
    const hearing *self = context;
    sample->source = source_of(self->from);
    sb_books_adopt(self->books, sample);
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

static void release(ward *from) {
    sb_mailbox *box = atomic_exchange(&from->box, NULL);
    ward_count--;
    sb_mailbox_close(box);
    sb_pages_free(box, sb_mailbox_size());
}

void sb_guardian_resign(void) {
    is_accepting = false;
    for (ward *at = wards; at < wards + wards_used; at++)
        if (at->box) release(at);
}

static void visit(sb_books *books, ward *from, bool is_overdue, sb_buffer *bytes) {
    sb_mailbox *box = from->box;
    hearing self = {books, from, is_overdue || sb_mailbox_is_closed(box)};
    if (!self.has_ended) read_mail(&self, bytes);
    if (!self.has_ended) return;
    sb_mailbox_close(box);
    if (!read_mail(&self, bytes)) sb_count_shortage("a child's samples were lost");
    if (from->has_posted) sb_books_hear(books, source_of(from), &(sb_child_report){0});
    release(from);
}

static void settle_endings(sb_books *books) {
    const int64_t time = sb_endings_settle(&endings, sb_reaped_cpu());
    if (time > 0) sb_books_hear(books, 0, &(sb_child_report){.unexplained = time});
}

bool sb_guardian_collect(sb_books *books, int64_t patience) {
    if (patience == 0) is_accepting = false;
    if (ward_count == 0 && !sb_endings_are_open(&endings)) return false;
    const int64_t now = sb_clock_now();
    sb_buffer bytes = {0};
    bool awaits_mail = false;
    for (ward *at = wards; at < wards + wards_used; at++) {
        if (at->box) visit(books, at, patience == 0 || now - at->heard_at > patience, &bytes);
        awaits_mail = awaits_mail || (at->box && !at->has_posted);
    }
    sb_buffer_free(&bytes);
    settle_endings(books);
    return awaits_mail;
}
