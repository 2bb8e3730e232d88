/* show.h: the parsed settings as text, so that a user sees how each was understood. No secret
 * shows.
 */
#pragma once

#include "config/config.h"

typedef void sb_row_visitor(void *context, const char *name, const char *value);
void sb_config_show(const sb_config *config, sb_row_visitor *visit, void *context);
