/* Chooses between the two engines that Linux has. */
#include "engine/linux/timer_engine.h"
#include "engine/suspend/engine.h"

const sb_engine *sb_engine_for(const sb_config *config) {
    return config->engine == SB_ENGINE_SUSPEND ? &sb_suspend_engine : &sb_timer_engine;
}

const char *sb_engine_refusal(const sb_config *config, unsigned needs) {
    (void)config;
    (void)needs;
    return NULL;
}
