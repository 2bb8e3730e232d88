/* output_name.h: how STACKBEAT_OUTPUT turns into the names of files. */
#pragma once

#include "export/identity.h"
#include "export/retention.h"
#include "profile/profile.h"

/* Replaces %p and %%. Returns whether there was a %p. */
bool sb_output_expand(const char *pattern, int64_t pid, char out[SB_PATH_MAX]);

/* The expanded directory, with its slash; "" if the pattern has none. */
void sb_output_directory(const char *pattern, int64_t pid, char out[SB_PATH_MAX]);

/* How the names of a service's interval files begin, and the whole name of one. */
void sb_output_prefix(const char *service, char out[SB_FILE_NAME_SIZE]);
void sb_output_interval_name(const sb_profile *profile, const sb_identity *identity, bool is_otlp,
                             char out[SB_FILE_NAME_SIZE]);
/* What follows a whole-run file's name. The first of the `kinds` has no type there, and a
 * `process_id` of 0 is left out. */
#define SB_OUTPUT_SUFFIX_SIZE 48
void sb_output_suffix(sb_kind kind, int64_t kinds, int64_t process_id,
                      char out[SB_OUTPUT_SUFFIX_SIZE]);

/* Whether this is what the file sink may append to a name: a type, a process id, both or neither.
 */
bool sb_is_output_suffix(const char *text);
