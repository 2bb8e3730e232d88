/* handler.h: the signal handler. */
#pragma once

#include "base/common.h"

#include <signal.h>

/* The most stack that it uses, beyond the kernel's signal frame. */
#define SB_HANDLER_STACK ((size_t)3072)

SB_SIGNAL_SAFE void sb_on_signal(int number, siginfo_t *info, void *context);

/* Its address is the value of the suspend engine's signals. */
extern char sb_parking_tag SB_HIDDEN;
