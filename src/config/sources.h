/* sources.h: what the two sources of settings, ours and OpenTelemetry's, share. */
#pragma once

#include "config/values.h"

/* The cleaned value of the variable prefix + name; empty if unset. */
sb_slice sb_setting(const char *prefix, const char *name);

/* Logs where a valid value in this variable is likely not to mean what its author thinks. */
void sb_setting_warn_of_surprises(const sb_option *option, const char *variable);

/* Parses a value into the config, or logs one line that names the variable, the value, what is
 * accepted and `consequence`. */
bool sb_apply_setting(const sb_option *option, const char *variable, sb_slice value,
                      int64_t bare_unit, const char *consequence, sb_config *config);

#define SB_PUSH_IS_OFF "nothing will be pushed"
#define SB_DEFAULT_IS_USED "the setting is ignored"
