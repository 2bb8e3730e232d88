/* settings.h: the option table as flags. A flag sets its variable in our environment, where both
 * `check` and the program under `run` find it. Failures are reported. */
#pragma once

#include "cli/arguments.h"
#include "config/options.h"

/* Takes the current flag and its value. */
bool sb_settings_take_flag(sb_arguments *arguments);

/* `name` is without the prefix. */
bool sb_settings_export(const char *name, const char *value);

/* Prints the text and then the flags. Returns the exit status. */
int sb_settings_print_help(const char *introduction);

#define SB_DEFAULT_PAGE "stackbeat.html"
/* For the value of -o. Says why not. */
bool sb_output_is_writable(const char *path);
