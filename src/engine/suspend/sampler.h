/* sampler.h: decides, at each round of the suspend-and-read engine, what one thread's sample is
 * worth.
 *
 * A sample weighs the CPU time that the thread has used since its last one. A thread that is found
 * waiting keeps that time until it is next found running, so that a wait is never charged for the
 * work before it. */
#pragma once

#include "engine/engine.h"

/* False once the thread has ended. `period` is the time between rounds. */
bool sb_sampler_visit(sb_thread *thread, int64_t period);

/* As in sb_engine. */
int64_t sb_sampler_queue_time(const sb_thread *thread);
bool sb_sampler_read_waiting(sb_thread *thread, sb_waiting_stack *out);
