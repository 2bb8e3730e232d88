/* page_source.h: the source that a page holds, if it was asked to. */
#pragma once

#include "cli/view/view.h"

/* Prints the entries of a JSON array: for each file, the lines near those that are in a stack. Says
 * how much it has included. False: no memory. */
bool sb_print_page_source(FILE *out, const sb_stacks *stacks, const char *directories);
