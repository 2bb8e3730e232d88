/* text.h: string helpers that ignore the host's locale. */
#pragma once

#include "base/common.h"

/* Part of a string; not terminated. */
typedef struct sb_slice {
    const char *start;
    size_t length;
} sb_slice;

sb_slice sb_slice_of(const char *text);
sb_slice sb_slice_trim(sb_slice text);
/* Returns what precedes the first `separator`, or everything, and leaves what follows in `rest`. */
sb_slice sb_slice_split(sb_slice *rest, char separator);
bool sb_slice_is(sb_slice text, const char *word);      /* ignores ASCII case */
bool sb_slice_skip(sb_slice *text, const char *prefix); /* likewise; removes the prefix if found */
bool sb_slices_match(sb_slice first, sb_slice second);  /* likewise */
bool sb_slice_is_among(sb_slice text, const char *words); /* likewise; spaces separate the words */

static inline bool sb_is_digit(char c) {
    return c >= '0' && c <= '9';
}
static inline char sb_lower(char c) {
    return (char)(c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c);
}
static inline bool sb_is_alnum(char c) {
    return sb_is_digit(c) || (sb_lower(c) >= 'a' && sb_lower(c) <= 'z');
}
static inline bool sb_is_control(char c) {
    return (unsigned char)c < ' ' || c == 0x7F;
}

bool sb_ends_with(const char *text, const char *suffix);
const char *sb_base_name(const char *path);
/* Returns false if the text had to be cut to fit. */
SB_PRINTF(3) bool sb_format(char *out, size_t capacity, const char *format, ...);

int sb_hex_digit(char c);                                         /* or -1 */
void sb_hex_encode(const uint8_t *bytes, size_t size, char *out); /* 2 * size + 1 chars */
/* Returns how many bytes the text spells; 0 if it is not hex, or they do not fit. */
size_t sb_hex_decode(const char *text, uint8_t *out, size_t capacity);
/* Replaces each %XX in place. Returns false if a % begins no such escape; that one stays. */
bool sb_percent_decode(char *text);

/* Copies whole characters while they fit, with U+FFFD for each byte that is not valid UTF-8, and
 * terminates the copy. Returns its length. */
size_t sb_utf8_clean(sb_slice text, char *out, size_t capacity);

/* Unix time as 20261225T143000.123456Z. Unlike gmtime, takes no lock. */
#define SB_TIMESTAMP_SIZE 32
void sb_format_timestamp(int64_t time, char out[SB_TIMESTAMP_SIZE]);
