/* log.h: one-line messages for the host's stderr, and the last error. Never from a handler. */
#pragma once

#include "base/sync.h"

typedef enum sb_log_level {
    SB_LOG_OFF,
    SB_LOG_ERROR,
    SB_LOG_WARN,
    SB_LOG_INFO,
    SB_LOG_DEBUG
} sb_log_level;

void sb_log_set_level(sb_log_level level);
/* Control characters become spaces, so foreign text cannot forge a line. An error is also kept for
 * stackbeat_last_error, whatever the level. */
SB_PRINTF(2) void sb_log(sb_log_level level, const char *format, ...);

/* The profiler's threads cannot see the host's stderr and must not block on it. Their lines wait in
 * a queue, `relay` is notified, and its thread calls sb_log_relay. */
void sb_log_set_relay(sb_event *relay);
void sb_log_relay(void);
