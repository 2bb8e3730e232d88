#include "runtime/requests.h"

#include "base/log.h"
#include "children/guardian.h"
#include "children/ward.h"
#include "config/listen.h"
#include "os/family.h"
#include "os/process.h"
#include "runtime/exporter.h"
#include "serve/windows.h"

#include <string.h>

/* For the wards to answer a call. One that is stopped never does. */
#define CUT_PATIENCE (250 * SB_MILLISECOND)
#define LAST_CUT_PATIENCE (50 * SB_MILLISECOND)
#define CUT_ROUND (2 * SB_MILLISECOND)
/* A daemon's parent ends this soon after the fork, and not always in a way that rings the bell. */
#define DAEMON_TIME (10 * SB_SECOND)
#define DAEMON_ROUND (250 * SB_MILLISECOND)

/* Some fork a second time, within this of the first. */
#define SECOND_FORK_TIME (2 * SB_SECOND)

/* Of the process that has, or had, the address. Its children inherit them. */
static int64_t first_session, daemon_began;

int64_t sb_requests_hz(const sb_config *config, sb_demand demand) {
    return SB_MAX(sb_kinds_need(config->profiles, SB_NEEDS_SAMPLING) ? config->hz : 0, demand.hz);
}

static bool is_young(const sb_requests *self) {
    return sb_clock_now() - self->opening->began < DAEMON_TIME;
}

static bool may_be_daemon(const sb_requests *self) {
    return is_young(self) &&
           (sb_login_session() != first_session ||
            (daemon_began && self->opening->began - daemon_began < SECOND_FORK_TIME));
}

static void stake(sb_requests *self, sb_claim claim) {
    self->claim = claim;
    self->may_become_daemon = claim == SB_CLAIMS_NOTHING && is_young(self) &&
                              strcmp(self->opening->config->listen, SB_LISTEN_LOCAL) != 0;
    if (claim == SB_CLAIMS_NOTHING) return;
    daemon_began = claim == SB_CLAIMS_SOON ? self->opening->began : 0;
    first_session = sb_login_session();
}

static void open_server(sb_requests *self) {
    sb_server_open(&(sb_server_setup){self->opening->config, self->claim, &self->vitals, self->wake,
                                      self->opening->began, sb_guardian_count_wards});
}

/* A worker that outlives its server must not keep the address from that server's restart. */
static void begin_to_answer(sb_requests *self, bool is_ending) {
    self->role = is_ending ? SB_TAKES_NO_PART : SB_ANSWERS;
    if (is_ending) return;
    if (self->is_child)
        stake(self, may_be_daemon(self) ? SB_CLAIMS_SOON : SB_CLAIMS_NOTHING);
    else
        stake(self, sb_ancestor_has_thread(SB_KEEPER_NAME) ? SB_CLAIMS_IF_FREE : SB_CLAIMS_ALWAYS);
    sb_windows_reset();
    open_server(self);
}

static void publish(sb_requests *self) {
    self->vitals.kinds = self->books->open;
    self->vitals.period =
        sb_requests_hz(self->opening->config, self->demand) ? self->books->period : 0;
    self->vitals.slowdown = self->meter->governor.slowdown;
    self->vitals.achieved_hz = self->vitals.period ? self->meter->achieved_hz : 0;
    self->vitals.has_room_from = sb_governor_charge(
        &self->meter->governor, atomic_exchange(&sb_questions_cost, 0), sb_clock_now());
    self->vitals.mechanism = self->opening->engine->mechanism();
}

void sb_requests_begin(sb_requests *self) {
    if (!self->opening->config->listen) return;
    sb_books_turn_to(self->books, self->opening, self->demand.kinds);
    publish(self);
    /* An orphan finds out in its first round, where it also knows whether it is ending. */
    if (self->is_child)
        self->role = SB_OBEYS;
    else
        begin_to_answer(self, false);
}

void sb_requests_close(const sb_requests *self) {
    if (self->role == SB_ANSWERS) sb_server_close();
}

void sb_requests_reopen(sb_requests *self) {
    if (self->role == SB_ANSWERS) open_server(self);
}

int sb_requests_start(sb_requests *self) {
    if (self->role == SB_OBEYS && sb_is_ward()) return sb_ward_start_hearing(self->wake);
    return self->role == SB_ANSWERS ? sb_server_start() : 0;
}

void sb_requests_pause(const sb_requests *self) {
    if (self->role == SB_ANSWERS) sb_server_pause();
    if (self->role == SB_OBEYS) sb_ward_stop_hearing();
}

void sb_requests_finish(sb_requests *self) {
    sb_requests_close(self);
    if (self->role == SB_ANSWERS) sb_windows_free();
    self->role = SB_TAKES_NO_PART;
}

static void apply(sb_requests *self, sb_demand demand, bool calls) {
    const sb_engine *engine = self->opening->engine;
    const int64_t before = sb_requests_hz(self->opening->config, self->demand);
    const int64_t hz = sb_requests_hz(self->opening->config, demand);
    const bool is_same = demand.kinds == self->demand.kinds && demand.hz == self->demand.hz;
    if (calls || !is_same) sb_guardian_demand(demand, calls);
    if (is_same) return;
    const int64_t cpu = sb_own_cpu();
    self->demand = demand;
    sb_meter_update(self->meter, self->books);
    if (before == 0 && hz > 0) engine->poll(true);
    if (before == 0 && hz > 0)
        sb_books_update(self->books); /* the ring may have strays from last time */
    if (hz > 0 && hz != before) engine->set_hz(hz);
    sb_opening now = *self->opening;
    now.first_cpu = sb_cpu_read();
    now.began = sb_clock_now();
    sb_books_turn_to(self->books, &now, demand.kinds);
    if (hz == 0) engine->set_hz(0);
    sb_governor_retune(&self->meter->governor, (double)hz / (double)SB_MAX(before, 1),
                       sb_kinds_need(self->books->open, SB_NEEDS_BLOCKED_STACKS));
    sb_books_slow_down(self->books, self->meter->governor.slowdown);
    if (hz > before) sb_meter_update(self->meter, self->books);
    sb_questions_cost += sb_own_cpu() - cpu;
}

static void start_or_complain(sb_requests *self) {
    const int error = sb_requests_start(self);
    if (error != 0)
        sb_log(SB_LOG_ERROR, "cannot listen (STACKBEAT_LISTEN): %s", sb_error_text(error));
}

/* A daemon may leave its session only after its parent has ended. */
static void watch_for_new_session(sb_requests *self) {
    if (may_be_daemon(self)) {
        sb_server_pause();
        sb_server_close();
        stake(self, SB_CLAIMS_SOON);
        open_server(self);
        start_or_complain(self);
    } else if (!is_young(self)) {
        self->may_become_daemon = false;
        sb_log(SB_LOG_WARN,
               "this process has outlived its parent, and leaves %s to that one's restart; it can "
               "be asked by its process id",
               self->opening->config->listen);
    }
}

static void take_over(sb_requests *self, bool is_ending) {
    sb_ward_stop_hearing();
    self->cut_deadline = 0;
    apply(self, (sb_demand){0}, false);
    begin_to_answer(self, is_ending);
    start_or_complain(self);
}

static sb_demand larger_of(sb_demand first, sb_demand second) {
    return (sb_demand){first.kinds | second.kinds, SB_MAX(first.hz, second.hz)};
}

static bool is_cut_due(sb_requests *self, int64_t now, bool is_ending) {
    if (self->role == SB_OBEYS) return (self->call = sb_ward_open_call()) != 0;
    if (is_ending) sb_server_turn_away();
    const int64_t next = sb_windows_next_cut();
    if (next > now && !(is_ending && next != SB_NEVER)) return false;
    sb_windows_choose(now, is_ending);
    return true;
}

static sb_demand wanted(const sb_requests *self) {
    return self->role == SB_OBEYS ? sb_ward_demand() : sb_windows_demand();
}

bool sb_requests_advance(sb_requests *self, bool is_ending) {
    if (self->role == SB_OBEYS && !sb_ward_check()) take_over(self, is_ending);
    if (self->role == SB_TAKES_NO_PART) return false;
    if (self->may_become_daemon && !is_ending) watch_for_new_session(self);
    const int64_t now = sb_clock_now();
    if (!self->cut_deadline && is_cut_due(self, now, is_ending)) {
        /* What this cut ends must stay open until it is made. */
        apply(self, larger_of(wanted(self), self->demand), true);
        self->cut_deadline = now + CUT_PATIENCE / (self->role == SB_OBEYS ? 2 : 1);
    }
    if (!self->cut_deadline) return false;
    if (is_ending) self->cut_deadline = SB_MIN(self->cut_deadline, now + LAST_CUT_PATIENCE);
    self->silent_children = sb_guardian_count_silent();
    return (self->silent_children == 0 || now >= self->cut_deadline) &&
           !(self->role == SB_OBEYS && sb_exporter_is_busy());
}

void sb_requests_cut(sb_requests *self) {
    const int64_t cpu = sb_own_cpu();
    self->cut_deadline = 0;
    sb_books_catch_up(self->books);
    if (self->role == SB_ANSWERS)
        sb_windows_cut(self->books, self->silent_children, sb_guardian_count_strays());
    sb_questions_cost += sb_own_cpu() - cpu;
}

void sb_requests_note_interval(const sb_requests *self, const sb_tallies *tallies) {
    if (self->role == SB_ANSWERS) sb_windows_add_interval(tallies);
}

int64_t sb_requests_conclude(sb_requests *self, bool has_cut) {
    if (self->role == SB_TAKES_NO_PART) return SB_NEVER;
    const int64_t now = sb_clock_now();
    const sb_demand demand = wanted(self);
    const bool has_call =
        self->role == SB_OBEYS && sb_ward_open_call() != (has_cut ? self->call : 0);
    if (!self->cut_deadline && !has_call) apply(self, demand, false);
    if (has_cut && self->role == SB_OBEYS) sb_ward_answer(self->call);
    publish(self);
    if (self->role == SB_ANSWERS) {
        SB_FOR_EACH_QUESTION (at, SB_GATHERED) {
            if (!sb_exporter_is_busy()) sb_exporter_answer(at);
        }
    }
    if (self->cut_deadline) return now + CUT_ROUND;
    if (self->role == SB_ANSWERS)
        return SB_MIN(sb_windows_next_cut(),
                      self->may_become_daemon ? now + DAEMON_ROUND : SB_NEVER);
    return has_call || !sb_is_ward() ? now : may_be_daemon(self) ? now + DAEMON_ROUND : SB_NEVER;
}

bool sb_requests_are_under_way(const sb_requests *self) {
    return self->role == SB_ANSWERS && sb_windows_are_busy();
}

bool sb_requests_stand_by(const sb_requests *self) {
    const sb_config *config = self->opening->config;
    return config->listen && !sb_config_is_continuous(config) && self->demand.kinds == 0;
}
