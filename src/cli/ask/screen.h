/* screen.h: a terminal that shows one page at a time, and gives keys as they are pressed. */
#pragma once

#include "base/common.h"

/* False if standard input and output are not a terminal that can. */
bool sb_screen_open(void);
void sb_screen_close(void);

/* A page is what is printed to standard output between these two, which gives its height. Lines
 * that are too long are cut. */
size_t sb_screen_begin_page(void);
void sb_screen_end_page(void);
void sb_screen_begin_line(bool stands_out);
void sb_screen_end_line(bool is_last);

enum { SB_KEY_UP = 256, SB_KEY_DOWN, SB_KEY_RIGHT, SB_KEY_LEFT, SB_KEY_END_OF_INPUT };
/* Once standard input can be read. Returns how many keys there were. */
size_t sb_screen_read_keys(int *out, size_t capacity);
