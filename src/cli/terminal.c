#include "cli/terminal.h"

#include "base/text.h"
#include "os/clock.h"

#include <stdarg.h>
#include <string.h>

void sb_print_plain(FILE *out, const char *text) {
    for (; *text; text++) {
        /* U+0080 to U+009F are controls too. */
        const bool is_high_control = text[0] == '\xC2' && ((unsigned char)text[1] & 0xE0) == 0x80;
        /* U+202A to U+202E turn the rest of a line around. */
        const bool is_turn = text[0] == '\xE2' && text[1] == '\x80' &&
                             (unsigned char)text[2] >= 0xAA && (unsigned char)text[2] <= 0xAE;
        text += is_turn ? 2 : is_high_control;
        putc(is_turn || is_high_control || sb_is_control(*text) ? '?' : *text, out);
    }
}

void sb_print_row(const char *name, const char *text) {
    printf("  %-29s ", name);
    sb_print_plain(stdout, text);
    putchar('\n');
}

static int passing_width;

void sb_take_back_line(void) {
    if (passing_width > 0) fprintf(stderr, "\r%*s\r", passing_width, "");
    passing_width = 0;
}

void sb_say_for_now(const char *format, ...) {
    static int64_t next;
    if (sb_clock_now() < next) return;
    next = sb_clock_now() + SB_SECOND / 10;
    sb_take_back_line();
    va_list arguments;
    va_start(arguments, format);
    passing_width = fprintf(stderr, "stackbeat: ");
    passing_width += vfprintf(stderr, format, arguments);
    va_end(arguments);
    fflush(stderr);
}

void sb_say(const char *format, ...) {
    char line[2 * SB_PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    sb_take_back_line();
    fputs("stackbeat: ", stderr);
    sb_print_plain(stderr, line);
    fputc('\n', stderr);
    fflush(stderr);
}

bool sb_say_out_of_memory(void) {
    sb_say("error: out of memory");
    return false;
}

void sb_print_json(FILE *out, const char *text) {
    fputc('"', out);
    for (; *text; text++) {
        if (sb_is_control(*text) || strchr("\"\\<>&", *text))
            fprintf(out, "\\u%04x", (unsigned)*text);
        else
            fputc(*text, out);
    }
    fputc('"', out);
}
