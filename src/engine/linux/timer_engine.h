/* timer_engine.h: keeps a timer, and at high rates a perf clock, on every thread of the host. */
#pragma once

#include "engine/engine.h"

extern const sb_engine sb_timer_engine;
