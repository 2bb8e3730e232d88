#include "export/push/retries.h"

#include "base/random.h"
#include "os/clock.h"

#define LONGEST_BACKOFF (60 * SB_SECOND)
#define BACKOFF_WHEN_STOPPING (50 * SB_MILLISECOND)
#define ATTEMPTS_WHEN_STOPPING 3
#define FAILURES_BEFORE_DOUBT 4
#define MOST_STRIKES 5
#define MOST_REMEMBERED 65536

static void back_off(sb_retries *retries, const sb_verdict *verdict) {
    const int64_t longest =
        retries->is_stopping ? SB_SECOND : SB_MIN(4 * retries->interval, LONGEST_BACKOFF);
    int64_t delay =
        retries->is_stopping ? BACKOFF_WHEN_STOPPING : SB_MIN(retries->interval, SB_SECOND);
    for (unsigned i = 0; i < retries->failures && delay < longest; i++) delay *= 2;
    delay = SB_MIN(delay, longest);
    retries->failures++;
    retries->not_before = sb_clock_now() + verdict->retry_after;
    retries->due = retries->not_before + delay / 2 + sb_random_up_to(delay / 2);
    /* The parts of a large profile may be more than a healthy server takes in one burst. */
    const bool is_paced = verdict->fate == SB_BUSY && retries->has_passed_while_stopping &&
                          !retries->has_bad_requests;
    const bool may_pass = verdict->fate == SB_FAILED && retries->failures < ATTEMPTS_WHEN_STOPPING;
    if (retries->is_stopping && (verdict->retry_after > 0 || !(is_paced || may_pass)))
        retries->not_before = retries->due = SB_NEVER;
}

static sb_choice another(const sb_retries *retries) {
    return (sb_choice){&retries->failed, retries->looks_at_newest};
}

static sb_fate note_failure_of_oldest(sb_retries *retries, uint64_t request,
                                      const sb_verdict *verdict) {
    if (request != retries->suspect) retries->strikes = retries->failures_since_other = 0;
    retries->suspect = request;
    /* The other may have used up what a rate limit allows, so a second try follows a wait. */
    retries->failures_since_other =
        retries->other_has_passed ? retries->failures_since_other + 1 : 0;
    const bool is_strike = retries->failures_since_other == 2;
    if (is_strike) {
        retries->has_bad_requests = true;
        retries->other_has_passed = false;
        retries->failures = 0;
    }
    retries->strikes += is_strike;
    if (++retries->failures_of_oldest >= FAILURES_BEFORE_DOUBT && !retries->other_has_passed)
        retries->choice = another(retries);
    if (!is_strike || verdict->retry_after > 0) back_off(retries, verdict);
    if (retries->strikes < MOST_STRIKES) return verdict->fate;
    retries->strikes = 0;
    retries->choice = SB_OLDEST;
    return SB_REFUSED;
}

sb_fate sb_retries_note(sb_retries *retries, uint64_t request, const sb_verdict *verdict) {
    const bool was_oldest = !retries->choice.avoided;
    sb_fate fate = verdict->fate;
    retries->choice = SB_OLDEST;
    const bool is_over = fate == SB_DELIVERED || fate == SB_REFUSED;
    if ((is_over && was_oldest) || retries->failed.count == MOST_REMEMBERED)
        sb_retries_free(retries);
    if (!is_over) sb_intern_add(&retries->failed, &request, sizeof request);
    if (is_over) {
        retries->failures = retries->failures_since_other = 0;
        if (was_oldest) retries->failures_of_oldest = retries->strikes = 0;
        if (was_oldest) retries->has_bad_requests = false;
        retries->other_has_passed = !was_oldest && fate == SB_DELIVERED;
        if (fate == SB_DELIVERED) retries->has_passed_while_stopping = retries->is_stopping;
    } else if (was_oldest && fate != SB_UNREACHABLE) {
        fate = note_failure_of_oldest(retries, request, verdict);
    } else {
        if (!was_oldest) retries->looks_at_newest = !retries->looks_at_newest;
        if (!was_oldest && retries->has_bad_requests) retries->choice = another(retries);
        retries->other_has_passed = false;
        back_off(retries, verdict);
    }
    if (retries->is_stopping && retries->has_bad_requests) retries->choice = another(retries);
    return fate;
}

bool sb_retries_fall_back(sb_retries *retries) {
    if (!retries->choice.avoided) return false;
    retries->choice = SB_OLDEST;
    return true;
}

void sb_retries_hurry(sb_retries *retries) {
    retries->due = retries->not_before;
}

void sb_retries_stop(sb_retries *retries) {
    if (retries->is_stopping) return;
    retries->is_stopping = true;
    retries->failures = 0;
    retries->choice = retries->has_bad_requests ? another(retries) : SB_OLDEST;
    if (retries->not_before > sb_clock_now()) retries->not_before = SB_NEVER;
    retries->due = retries->not_before;
}

void sb_retries_free(sb_retries *retries) {
    sb_intern_free(&retries->failed);
}
