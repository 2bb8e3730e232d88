/* suspend/engine.h: the portable engine. The collector is its sampling thread: between its other
 * duties it goes round the host's threads, and stops and reads those that are using CPU time. */
#pragma once

#include "engine/engine.h"

extern const sb_engine sb_suspend_engine;
