/* commands.h: the subcommands. Each takes the arguments after its name, which end in NULL, and
 * returns the exit status. */
#pragma once

enum { SB_EXIT_OK = 0, SB_EXIT_FAILED = 1, SB_EXIT_USAGE = 2, SB_EXIT_REGRESSED = 3 };

int sb_command_run(char **arguments);
int sb_command_report(char **arguments);
int sb_command_check(char **arguments);
int sb_command_record(char **arguments);
int sb_command_top(char **arguments);
int sb_command_status(char **arguments);
