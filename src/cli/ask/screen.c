/* Uses only the sequences that every terminal since the VT100 has, and xterm's second page. */
#include "cli/ask/screen.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#define USUAL_HEIGHT 24

static struct termios original;

bool sb_screen_open(void) {
    static char page[64 * SB_KIB];
    const char *type = getenv("TERM");
    if (!isatty(STDOUT_FILENO) || tcgetattr(STDIN_FILENO, &original) != 0 ||
        (type && strcmp(type, "dumb") == 0))
        return false;
    struct termios keys = original;
    keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO | ISIG);
    keys.c_cc[VMIN] = 1;
    keys.c_cc[VTIME] = 0;
    tcsetattr(STDIN_FILENO, TCSANOW, &keys);
    setvbuf(stdout, page, _IOFBF, sizeof page);
    fputs("\033[?1049h\033[?25l\033[?7l", stdout);
    return true;
}

void sb_screen_close(void) {
    fputs("\033[?7h\033[?25h\033[?1049l", stdout);
    fflush(stdout);
    tcsetattr(STDIN_FILENO, TCSANOW, &original);
}

size_t sb_screen_begin_page(void) {
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    fputs("\033[H", stdout);
    return size.ws_row ? size.ws_row : USUAL_HEIGHT;
}

void sb_screen_end_page(void) {
    fflush(stdout);
}

void sb_screen_begin_line(bool stands_out) {
    fputs(stands_out ? "\033[2K\033[7m" : "\033[2K", stdout);
}

void sb_screen_end_line(bool is_last) {
    fputs(is_last ? "\033[m" : "\033[m\n", stdout);
}

size_t sb_screen_read_keys(int *out, size_t capacity) {
    char bytes[64];
    const ssize_t size = read(STDIN_FILENO, bytes, SB_MIN(sizeof bytes, capacity));
    size_t count = 0;
    for (ssize_t at = 0; at < size; at++) {
        const bool begins_sequence =
            bytes[at] == '\033' && at + 2 < size && (bytes[at + 1] == '[' || bytes[at + 1] == 'O');
        if (begins_sequence) at += 2;
        while (begins_sequence && at + 1 < size && bytes[at] < '@') at++;
        if (!begins_sequence) out[count++] = (unsigned char)bytes[at];
        if (begins_sequence && bytes[at] >= 'A' && bytes[at] <= 'D')
            out[count++] = SB_KEY_UP + bytes[at] - 'A';
    }
    if (size == 0 || (size < 0 && errno != EINTR)) out[count++] = SB_KEY_END_OF_INPUT;
    return count;
}
