/* fatal_signals.h: STACKBEAT_FLUSH_ON_SIGNAL. While the host leaves a signal that asks it to end at
 * its default, a stand-in delivers the last interval and then lets the signal take its course. The
 * host never sees the stand-in. */
#pragma once

#include "os/linux/libc.h"

bool sb_signal_is_fatal(int number);

/* After the host has set a signal's action. */
void sb_fatal_signal_changed(int number);

/* Gives the signals their defaults again, once nothing is left to deliver. */
void sb_fatal_signals_release(void);

/* The handler as the host must see it. */
sb_signal_handler sb_fatal_signal_hide(sb_signal_handler handler);
