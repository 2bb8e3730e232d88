/* values.h: parses the value of one option, as people really type it. */
#pragma once

#include "config/options.h"
#include "config/urls.h"

/* Removes blanks, line ends and enclosing quotes. What is left may be empty, meaning unset. */
sb_slice sb_value_clean(sb_slice text);

/* Stores a cleaned, non-empty value in the config, or returns false and stores nothing. A number
 * without a unit in a duration counts `bare_unit`. */
bool sb_value_parse(const sb_option *option, sb_slice text, int64_t bare_unit, sb_config *config);

/* Takes the next item, which may be empty, of a list with commas, semicolons or blanks. */
sb_slice sb_value_next_word(sb_slice *list);

typedef enum sb_pair_syntax {
    SB_AS_HEADERS,
    SB_AS_LABELS,    /* blanks and semicolons may separate them too, and empty values are kept */
    SB_AS_ATTRIBUTES /* keys are percent-decoded like values, and a stray % is an error */
} sb_pair_syntax;
/* Adds to `pairs` those whose keys it lacks. */
bool sb_value_parse_pairs(sb_slice text, sb_pair_syntax syntax, sb_arena *memory, sb_pairs *pairs);

/* The value as it may be shown in a message: never a secret. */
void sb_value_show(const sb_option *option, sb_slice text, char *out, size_t capacity);
