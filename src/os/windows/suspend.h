/* suspend.h: what the suspending backend needs to hear of the host's life. */
#pragma once

/* On each new thread, under the loader lock. */
void sb_suspend_note_new_thread(void);

/* For good. A suspension is asynchronous, so ExitProcess could otherwise kill the sampler just
 * after it has asked for the exiting thread to stop, and that thread would never go on. */
void sb_suspend_forbid(void);
