/* For the systems that have no engine but the suspend-and-read one. */
#include "base/log.h"
#include "engine/suspend/engine.h"
#include "os/suspend.h"

const sb_engine *sb_engine_for(const sb_config *config) {
    if (config->engine == SB_ENGINE_TIMER || config->engine == SB_ENGINE_PERF)
        sb_log(SB_LOG_WARN, "STACKBEAT_ENGINE=%s exists only on Linux; sampling with %s",
               config->engine == SB_ENGINE_PERF ? "perf" : "timer",
               sb_suspend_traits_here.mechanism);
    return &sb_suspend_engine;
}

const char *sb_engine_refusal(const sb_config *config, unsigned needs) {
    if ((needs & SB_NEEDS_BLOCKED_STACKS) && sb_suspend_traits_here.wakes_waiting &&
        config->engine != SB_ENGINE_SUSPEND)
        return "reading a blocked thread takes a signal here, which can cut its wait short; set "
               "STACKBEAT_ENGINE=suspend to accept that";
    return NULL;
}
