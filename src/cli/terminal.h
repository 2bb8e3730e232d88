/* terminal.h: prints text that may come from anywhere, without letting it steer the terminal. */
#pragma once

#include "base/common.h"

#include <stdio.h>

/* Control characters become question marks. */
void sb_print_plain(FILE *out, const char *text);

/* As a JSON string. With no < in it, it cannot end a script element or open a comment. */
void sb_print_json(FILE *out, const char *text);

/* A name and its value, in two columns on standard output. */
void sb_print_row(const char *name, const char *text);

/* One line on stderr, after "stackbeat: ". */
SB_PRINTF(1) void sb_say(const char *format, ...);

/* For a terminal only: a line that the next one replaces. It is drawn ten times a second at most.
 */
SB_PRINTF(1) void sb_say_for_now(const char *format, ...);
void sb_take_back_line(void);

/* Says so, and returns false. */
bool sb_say_out_of_memory(void);
