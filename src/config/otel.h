/* otel.h: the OTEL_ variables of the OpenTelemetry specification. Our own settings win over them.
 */
#pragma once

#include "config/options.h"

/* Fills, from OTEL_ variables, what `given` says that our own left unset. Returns false if pushing
 * must be turned off. */
bool sb_otel_apply(sb_config *config, const bool given[SB_OPTION_COUNT]);
bool sb_otel_names_destination(void);
