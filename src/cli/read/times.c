#include "cli/read/times.h"

#include "config/values.h"

#include <string.h>
#include <time.h>

#define MINUTE (60 * SB_SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define LONGEST (3650 * DAY)

static bool take_digits(sb_slice *text, size_t most, int largest, int *out) {
    size_t count = 0;
    for (*out = 0; count < SB_MIN(most, text->length) && sb_is_digit(text->start[count]); count++)
        *out = *out * 10 + text->start[count] - '0';
    *text = (sb_slice){text->start + count, text->length - count};
    return count > 0 && *out <= largest;
}

static bool take_time_of_day(sb_slice *text, int64_t *out) {
    int hours = 0;
    int minutes = 0;
    int seconds = 0;
    if (!take_digits(text, 2, 23, &hours) || !sb_slice_skip(text, ":") ||
        !take_digits(text, 2, 59, &minutes) ||
        (sb_slice_skip(text, ":") && !take_digits(text, 2, 60, &seconds)))
        return false;
    *out = hours * HOUR + minutes * MINUTE + seconds * SB_SECOND;
    const bool has_fraction = sb_slice_skip(text, ".") || sb_slice_skip(text, ",");
    int digit = 0;
    for (int64_t worth = SB_SECOND / 10; has_fraction && take_digits(text, 1, 9, &digit);
         worth /= 10)
        *out += digit * worth;
    return true;
}

static int64_t in_local_time(struct tm day, int64_t time_of_day) {
    day.tm_hour = (int)(time_of_day / HOUR);
    day.tm_min = (int)(time_of_day % HOUR / MINUTE);
    day.tm_sec = 0;
    day.tm_isdst = -1;
    return (int64_t)mktime(&day) * SB_SECOND + time_of_day % MINUTE;
}

/* Years are counted from March, so that a leap day comes last. */
static int64_t days_since_1970(int year, int month, int day) {
    const int64_t years = year - (month <= 2);
    return years * 365 + years / 4 - years / 100 + years / 400 +
           (153 * ((month + 9) % 12) + 2) / 5 + day - 719469;
}

static bool take_zone(sb_slice *text, int64_t *offset) {
    const int sign = sb_slice_skip(text, "+") ? 1 : sb_slice_skip(text, "-") ? -1 : 0;
    int hours = 0;
    int minutes = 0;
    if (sign == 0) return sb_slice_skip(text, "Z") || sb_slice_skip(text, "UTC");
    if (!take_digits(text, 2, 23, &hours)) return false;
    sb_slice_skip(text, ":");
    if (text->length > 0 && !take_digits(text, 2, 59, &minutes)) return false;
    *offset = sign * (hours * HOUR + minutes * MINUTE);
    return true;
}

static bool parse_date(sb_slice text, int64_t *out) {
    int year = 0;
    int month = 0;
    int day = 0;
    int64_t time = 0;
    int64_t offset = 0;
    if (!take_digits(&text, 4, 2100, &year) || !sb_slice_skip(&text, "-") ||
        !take_digits(&text, 2, 12, &month) || !sb_slice_skip(&text, "-") ||
        !take_digits(&text, 2, 31, &day) || year < 1971 || month == 0 || day == 0 ||
        days_since_1970(year, month, day) >= days_since_1970(year + month / 12, month % 12 + 1, 1))
        return false;
    sb_slice_skip(&text, "T");
    text = sb_slice_trim(text);
    if (text.length > 0 && !take_time_of_day(&text, &time)) return false;
    text = sb_slice_trim(text);
    const bool is_local = text.length == 0;
    if (!is_local && (!take_zone(&text, &offset) || text.length > 0)) return false;
    *out = is_local
               ? in_local_time(
                     (struct tm){.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day}, time)
               : days_since_1970(year, month, day) * DAY + time - offset;
    return true;
}

static bool parse_duration(sb_slice text, int64_t *out) {
    const sb_option option = {
        .type = SB_OPTION_DURATION, .offset = offsetof(sb_config, interval), .largest = LONGEST};
    sb_config parsed = {0};
    const bool is_valid = text.length > 0 && sb_value_parse(&option, text, SB_SECOND, &parsed);
    *out = parsed.interval;
    sb_config_free(&parsed);
    return is_valid;
}

bool sb_time_parse(const char *typed, sb_time *out) {
    sb_slice text = sb_value_clean(sb_slice_of(typed));
    sb_slice rest = text;
    out->base = SB_UNIX_TIME;
    if (parse_date(text, &out->amount)) return true;
    out->base = SB_TIME_OF_DAY;
    if (take_time_of_day(&rest, &out->amount)) return rest.length == 0;
    out->base = sb_slice_skip(&text, "-") ? SB_BEFORE_END : SB_AFTER_START;
    if (out->base == SB_AFTER_START) sb_slice_skip(&text, "+");
    return parse_duration(text, &out->amount);
}

static struct tm local_day_of(int64_t time) {
    const time_t seconds = (time_t)(time / SB_SECOND);
    const struct tm *found = localtime(&seconds);
    return found ? *found : (struct tm){.tm_year = 70, .tm_mday = 1};
}

int64_t sb_time_resolve(sb_time time, int64_t began, int64_t ended, int64_t otherwise) {
    if (time.base == SB_NO_TIME) return otherwise;
    if (time.base == SB_AFTER_START) return began + time.amount;
    if (time.base == SB_BEFORE_END) return ended - time.amount;
    if (time.base == SB_UNIX_TIME) return time.amount;
    /* The profiles may span a midnight. */
    const int64_t first = in_local_time(local_day_of(began), time.amount);
    const int64_t second = in_local_time(local_day_of(began + DAY), time.amount);
    return began - first > second - ended && first < began ? second : first;
}

void sb_time_show(int64_t time, char out[SB_TIME_SIZE]) {
    const struct tm day = local_day_of(time);
    const size_t length = strftime(out, SB_TIME_SIZE, "%Y-%m-%d %H:%M:%S", &day);
    sb_format(out + length, SB_TIME_SIZE - length, ".%03d",
              (int)(time % SB_SECOND / SB_MILLISECOND));
}
