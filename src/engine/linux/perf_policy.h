/* perf_policy.h: the timer engine's rate, and which of its threads get a perf clock. */
#pragma once

#include "engine/engine.h"

/* On the host thread that starts the engine, once the sampling signal is claimed. */
void sb_perf_policy_start(const sb_config *config, int64_t hz); /* 0: no sampling */

/* The rest is for the collector. */

/* The first call tries perf if the rate needs it, and logs the outcome. */
sb_engine_rate sb_perf_policy_rate(void);
/* Call often: moves threads to perf, and back. */
void sb_perf_policy_apply(void);
void sb_perf_policy_detach_all(void);
int64_t sb_perf_policy_slow_down(unsigned factor);
