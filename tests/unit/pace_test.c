#include "journal/pace.h"
#include "sample/recorder.h"

#include <criterion/criterion.h>

#define MS SB_MILLISECOND
#define START (1000 * SB_SECOND)

static sb_event wake;

static void start_recorder(void) {
    cr_assert(sb_recorder_start(64 * SB_KIB, 0, &wake));
}

TestSuite(pace, .init = start_recorder, .fini = sb_recorder_stop);

typedef struct outcome {
    int wakes;
    int64_t longest_wait; /* of any news, until it was written */
} outcome;

/* A collector that wakes every `beat` for its own reasons, over a host that has news every `gap`.
 */
static outcome simulate(int64_t beat, int64_t gap, bool is_sample) {
    sb_pace pace = {0};
    outcome result = {0};
    int64_t oldest_news = 0;
    int64_t next_beat = START;
    bool has_samples = false;
    for (int64_t now = START; now < START + 100 * SB_SECOND; now += MS) {
        if (now > START && (now - START) % gap == 0) {
            oldest_news = oldest_news ? oldest_news : now;
            has_samples = is_sample;
            sb_recorder_tell_news();
        }
        if (!atomic_exchange(&wake.state, 0) && now < SB_MIN(next_beat, sb_pace_deadline(&pace)))
            continue;
        result.wakes++;
        if (now >= next_beat) next_beat += beat;
        if (sb_pace_is_due(&pace, has_samples, now, next_beat) && oldest_news) {
            result.longest_wait = SB_MAX(result.longest_wait, now - oldest_news);
            oldest_news = 0;
        }
        has_samples = false;
    }
    return result;
}

Test(pace, writes_all_news_within_200_ms) {
    const int64_t beats[] = {10 * MS, 100 * MS, 170 * MS, SB_SECOND};
    for (size_t i = 0; i < SB_COUNT_OF(beats); i++)
        for (int64_t gap = 10 * MS; gap < 3 * SB_SECOND; gap += gap / 4 / MS * MS + MS) {
            cr_expect_lt(simulate(beats[i], gap, true).longest_wait, 200 * MS);
            cr_expect_lt(simulate(beats[i], gap, false).longest_wait, 200 * MS);
        }
}

Test(pace, adds_no_wake_when_idle_and_few_when_busy) {
    cr_expect_eq(simulate(SB_SECOND, SB_NEVER, true).wakes, 100);
    cr_expect_eq(simulate(250 * MS, SB_NEVER, true).wakes, 400);
    cr_expect_leq(simulate(SB_SECOND, 10 * MS, true).wakes, 601);
}
