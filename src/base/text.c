#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

sb_slice sb_slice_of(const char *text) {
    return text ? (sb_slice){text, strlen(text)} : (sb_slice){"", 0};
}

static bool is_blank(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

sb_slice sb_slice_trim(sb_slice text) {
    for (; text.length > 0 && is_blank(text.start[0]); text.length--) text.start++;
    while (text.length > 0 && is_blank(text.start[text.length - 1])) text.length--;
    return text;
}

sb_slice sb_slice_split(sb_slice *rest, char separator) {
    const char *found = memchr(rest->start, separator, rest->length);
    sb_slice first = {rest->start, found ? (size_t)(found - rest->start) : rest->length};
    size_t consumed = first.length + (found ? 1 : 0);
    rest->start += consumed;
    rest->length -= consumed;
    return first;
}

bool sb_slice_skip(sb_slice *text, const char *prefix) {
    size_t length = strlen(prefix);
    if (length > text->length) return false;
    for (size_t i = 0; i < length; i++)
        if (sb_lower(text->start[i]) != sb_lower(prefix[i])) return false;
    text->start += length;
    text->length -= length;
    return true;
}

bool sb_slice_is(sb_slice text, const char *word) {
    return sb_slice_skip(&text, word) && text.length == 0;
}

bool sb_slices_match(sb_slice first, sb_slice second) {
    if (first.length != second.length) return false;
    for (size_t i = 0; i < first.length; i++)
        if (sb_lower(first.start[i]) != sb_lower(second.start[i])) return false;
    return true;
}

bool sb_slice_is_among(sb_slice text, const char *words) {
    for (sb_slice rest = sb_slice_of(words); rest.length > 0;)
        if (sb_slices_match(text, sb_slice_split(&rest, ' '))) return true;
    return false;
}

bool sb_ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

const char *sb_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool sb_format(char *out, size_t capacity, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(out, capacity, format, arguments);
    va_end(arguments);
    return length >= 0 && (size_t)length < capacity;
}

int sb_hex_digit(char c) {
    if (sb_is_digit(c)) return c - '0';
    return sb_lower(c) >= 'a' && sb_lower(c) <= 'f' ? sb_lower(c) - 'a' + 10 : -1;
}

void sb_hex_encode(const uint8_t *bytes, size_t size, char *out) {
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < size; i++) {
        *out++ = digits[bytes[i] >> 4];
        *out++ = digits[bytes[i] & 15];
    }
    *out = '\0';
}

size_t sb_hex_decode(const char *text, uint8_t *out, size_t capacity) {
    size_t size = 0;
    for (; text[0]; text += 2) {
        if (size == capacity || sb_hex_digit(text[0]) < 0 || sb_hex_digit(text[1]) < 0) return 0;
        out[size++] = (uint8_t)(sb_hex_digit(text[0]) * 16 + sb_hex_digit(text[1]));
    }
    return size;
}

bool sb_percent_decode(char *text) {
    bool well_formed = true;
    char *out = text;
    for (; *text; text++) {
        int high = *text == '%' ? sb_hex_digit(text[1]) : -1;
        int low = high >= 0 ? sb_hex_digit(text[2]) : -1;
        if (low >= 0 && high + low > 0) {
            *out++ = (char)(high * 16 + low);
            text += 2;
        } else {
            well_formed = well_formed && *text != '%';
            *out++ = *text;
        }
    }
    *out = '\0';
    return well_formed;
}

/* The length of the well-formed character at `bytes`, or 0. */
static size_t character_length(const uint8_t *bytes, size_t available) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (bytes[0] < 0x80) return 1;
    size_t length = 0;
    while (length < 5 && (bytes[0] & (0x80 >> length))) length++;
    if (length < 2 || length > 4 || length > available) return 0;
    uint32_t point = bytes[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80) return 0;
        point = point << 6 | (bytes[i] & 0x3FU);
    }
    bool surrogate = point >= 0xD800 && point <= 0xDFFF;
    return point < smallest[length] || point > 0x10FFFF || surrogate ? 0 : length;
}

size_t sb_utf8_clean(sb_slice text, char *out, size_t capacity) {
    static const char replacement[] = "\xEF\xBF\xBD";
    size_t written = 0;
    for (size_t at = 0; at < text.length;) {
        size_t length = character_length((const uint8_t *)text.start + at, text.length - at);
        size_t out_length = length ? length : sizeof replacement - 1;
        if (written + out_length >= capacity) break;
        const char *from = length ? text.start + at : replacement;
        for (size_t i = 0; i < out_length; i++) out[written++] = from[i];
        at += length ? length : 1;
    }
    out[written] = '\0';
    return written;
}

static int days_in_month(int year, int month) {
    const bool is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    if (month == 2) return is_leap ? 29 : 28;
    return month == 4 || month == 6 || month == 9 || month == 11 ? 30 : 31;
}

void sb_format_timestamp(int64_t time, char out[SB_TIMESTAMP_SIZE]) {
    const int second = (int)(time / SB_SECOND % 86400);
    int day = (int)(time / SB_SECOND / 86400);
    int year = 1970;
    int month = 1;
    while (day >= days_in_month(year, month)) {
        day -= days_in_month(year, month);
        year += month / 12;
        month = month % 12 + 1;
    }
    sb_format(out, SB_TIMESTAMP_SIZE, "%d%02d%02dT%02d%02d%02d.%06dZ", year, month, day + 1,
              second / 3600, second / 60 % 60, second % 60, (int)(time % SB_SECOND / 1000));
}
