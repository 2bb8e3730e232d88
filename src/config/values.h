/* values.h: parses the value of one option, as people really type it. */
#pragma once

#include "config/options.h"

/* Removes blanks, line ends and enclosing quotes. What is left may be empty, meaning unset. */
sb_slice sb_value_clean(sb_slice text);

/* Stores a cleaned, non-empty value in the config, or returns false and stores nothing. A number
 * without a unit in a duration counts `bare_unit`. */
bool sb_value_parse(const sb_option *option, sb_slice text, int64_t bare_unit, sb_config *config);

/* Adds to `pairs` those whose keys it lacks. If `strict`, keys are percent-decoded like values, and
 * a stray % is an error. */
bool sb_value_parse_pairs(sb_slice text, bool strict, sb_arena *memory, sb_pairs *pairs);

/* The value as it may be shown in a message: never a secret. */
void sb_value_show(const sb_option *option, sb_slice text, char *out, size_t capacity);
/* A URL without its user, password and query. */
void sb_url_show(sb_slice url, char *out, size_t capacity);
