#include "runtime/governor.h"

/* Long enough to spread the cost of an export over its interval. */
#define MEMORY (10.0 * (double)SB_SECOND)
/* An idle host has no CPU time to take a share of, and sampling it less would save nothing. */
#define IDLE_HOST 0.25
/* So that a host near the limit does not swing between two rates. */
#define RECOVERY_MARGIN 0.75
/* Sampling keeps this much of the budget, however much goes to costs that no rate can lower. */
#define LEAST_FOR_SAMPLING 0.5
/* The first request may have to read much debug information. */
#define CREDIT_FOR_REQUESTS (1.0 * (double)SB_SECOND)
#define LONGEST_REFUSAL (5.0 * (double)SB_SECOND)

void sb_governor_init(sb_governor *governor, int64_t budget, bool works_when_idle,
                      sb_cost_reading now) {
    *governor = (sb_governor){.budget = (double)budget / 1e6,
                              .least_host = works_when_idle ? 1 : IDLE_HOST,
                              .last = now,
                              .slowdown = 1};
    /* One interval's credit, so that the first moments do not count for too much. */
    governor->host = governor->least_host * MEMORY;
}

void sb_governor_retune(sb_governor *governor, double factor, bool works_when_idle) {
    governor->least_host = works_when_idle ? 1 : IDLE_HOST;
    /* A higher rate has what credit is left, so a row of short windows gets no more than a long
     * one. */
    if (factor > 1) governor->sampling = governor->unslowed / governor->slowdown;
    if (factor >= 1) return;
    governor->sampling *= factor * governor->slowdown;
    governor->slowdown = 1;
}

bool sb_governor_update(sb_governor *governor, sb_cost_reading now) {
    const double elapsed = (double)(now.time - governor->last.time);
    const double cost = (double)(now.cost - governor->last.cost);
    const double host = (double)(now.process - governor->last.process) - cost;
    const double kept = MEMORY / (MEMORY + elapsed);
    const double sampling = (double)(now.sampling - governor->last.sampling);
    governor->last = now;
    governor->sampling = kept * (governor->sampling + SB_MAX(sampling, 0));
    governor->unslowed = kept * (governor->unslowed + SB_MAX(sampling, 0) * governor->slowdown);
    governor->other = kept * (governor->other + SB_MAX(cost - sampling, 0));
    governor->host = kept * (governor->host + SB_MAX(host, governor->least_host * elapsed));
    if (governor->budget == 0) return false;

    const unsigned before = governor->slowdown;
    const double whole = governor->budget * governor->host;
    const double allowed = SB_MAX(whole - governor->other, LEAST_FOR_SAMPLING * whole);
    while (governor->sampling > allowed && governor->slowdown < SB_LARGEST_SLOWDOWN) {
        governor->slowdown *= 2;
        governor->sampling /= 2;
    }
    if (2 * governor->sampling < RECOVERY_MARGIN * allowed && governor->slowdown > 1) {
        governor->slowdown /= 2;
        governor->sampling *= 2;
    }
    return governor->slowdown != before;
}

int64_t sb_governor_charge(sb_governor *governor, int64_t cost, int64_t now) {
    if (governor->budget == 0) return now;
    const double share = governor->budget * SB_MAX(governor->host / MEMORY, 1);
    const double owed =
        SB_MAX(governor->owed - share * (double)(now - governor->charged_at), 0) + (double)cost;
    governor->owed = SB_MIN(owed, CREDIT_FOR_REQUESTS + share * LONGEST_REFUSAL);
    governor->charged_at = now;
    return now + (int64_t)(SB_MAX(governor->owed - CREDIT_FOR_REQUESTS, 0) / share);
}
