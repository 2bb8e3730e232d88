#include "config/values.h"

#include "config/listen.h"
#include "config/paths.h"
#include "os/process.h"

#include <string.h>

#define MAX_PAIRS 128
#define MINUTE (60 * SB_SECOND)

sb_slice sb_value_clean(sb_slice text) {
    static const char no_break_space[] = "\xC2\xA0";
    for (size_t before = 0; before != text.length;) {
        before = text.length;
        text = sb_slice_trim(text);
        sb_slice_skip(&text, no_break_space);
        if (text.length < 2) break;
        const char *last = text.start + text.length - 1;
        if (memcmp(last - 1, no_break_space, 2) == 0)
            text.length -= 2;
        else if ((*last == '"' || *last == '\'') && *last == text.start[0])
            text = (sb_slice){text.start + 1, text.length - 2};
    }
    return text;
}

#define SEPARATORS ",; \t"

sb_slice sb_value_next_word(sb_slice *list) {
    size_t length = 0;
    while (length < list->length && !strchr(SEPARATORS, list->start[length])) length++;
    const char *separator = length < list->length ? list->start + length : SEPARATORS;
    return sb_value_clean(sb_slice_split(list, *separator));
}

typedef struct unit {
    const char *names; /* separated by spaces */
    int64_t scale;
} unit;

static const unit rate_units[] = {{"hz /s", 1}, {"k khz", 1000}, {NULL, 0}};
static const unit duration_units[] = {{"us \xC2\xB5s usec", 1000},
                                      {"ms msec millisecond milliseconds", SB_MILLISECOND},
                                      {"s sec secs second seconds", SB_SECOND},
                                      {"m min mins minute minutes", MINUTE},
                                      {"h hr hour hours", 60 * MINUTE},
                                      {NULL, 0}};
static const unit size_units[] = {{"b bytes", 1},
                                  {"k kb ki kib", 1 << 10},
                                  {"m mb mi mib", 1 << 20},
                                  {"g gb gi gib", 1 << 30},
                                  {NULL, 0}};

#define PERCENT 10000
static const unit share_units[] = {{"% percent", PERCENT}, {NULL, 0}};

/* Not strtod, whose decimal point follows the host's locale. */
static bool take_number(sb_slice *text, double *out) {
    double place = 1;
    bool any_digit = false;
    bool in_fraction = false;
    *out = 0;
    for (; text->length > 0; text->start++, text->length--) {
        const char c = text->start[0];
        if (c == '.' && !in_fraction) {
            in_fraction = true;
            continue;
        }
        if (!sb_is_digit(c)) break;
        any_digit = true;
        if (in_fraction) place /= 10;
        *out = in_fraction ? *out + (c - '0') * place : *out * 10 + (c - '0');
    }
    return any_digit;
}

static int64_t take_unit(sb_slice *text, const unit *units) {
    sb_slice word = {text->start, 0};
    while (word.length < text->length && !sb_is_digit(word.start[word.length])) word.length++;
    *text = (sb_slice){text->start + word.length, text->length - word.length};
    for (; units->names; units++)
        if (sb_slice_is_among(sb_slice_trim(word), units->names)) return units->scale;
    return 0;
}

/* Terms add up, as in 1m30s. */
static bool parse_quantity(const sb_option *option, sb_slice text, const unit *units,
                           int64_t bare_unit, int64_t *out) {
    double total = 0;
    sb_slice_skip(&text, "+");
    for (bool first = true; first || text.length > 0; first = false) {
        double number = 0;
        if (!take_number(&text, &number) || (!first && units != duration_units)) return false;
        const int64_t scale = first && text.length == 0 ? bare_unit : take_unit(&text, units);
        if (scale == 0) return false;
        total += number * (double)scale;
    }
    if (!(total >= (double)option->smallest && total <= (double)option->largest)) return false;
    const int64_t rounded = (int64_t)(2 * total + 1) / 2;
    const double error = total - (double)rounded;
    if (units == rate_units && error * error > 1e-12) return false;
    *out = rounded;
    return true;
}

#define WORDS_FOR_OFF "off false 0 no n none disabled"

static bool parse_share(const sb_option *option, sb_slice text, int64_t *out) {
    if (!sb_slice_is_among(text, WORDS_FOR_OFF))
        return parse_quantity(option, text, share_units, PERCENT, out);
    *out = 0;
    return true;
}

static bool means(sb_slice text, sb_slice choice) {
    static const char *const synonyms[] = {"on true 1 yes y enabled", WORDS_FOR_OFF, "warn warning",
                                           "otlp-grpc otlp_grpc otlp/grpc grpc"};
    for (size_t i = 0; i < SB_COUNT_OF(synonyms); i++)
        if (sb_slice_is_among(choice, synonyms[i])) return sb_slice_is_among(text, synonyms[i]);
    return sb_slices_match(text, choice);
}

static int choice_index(const sb_option *option, sb_slice text) {
    int index = 0;
    for (sb_slice choices = sb_slice_of(option->accepted); choices.length > 0; index++)
        if (means(text, sb_slice_trim(sb_slice_split(&choices, ',')))) return index;
    return -1;
}

static bool parse_choice(const sb_option *option, sb_slice text, int64_t *out) {
    const int index = choice_index(option, text);
    if (index >= 0) *out = index;
    return index >= 0;
}

static bool parse_choices(const sb_option *option, sb_slice text, int64_t *out) {
    int64_t chosen = 0;
    while (text.length > 0) {
        const sb_slice item = sb_value_next_word(&text);
        if (item.length == 0) continue;
        const int index = choice_index(option, item);
        if (index < 0) return false;
        chosen |= INT64_C(1) << index;
    }
    if (chosen) *out = chosen;
    return chosen != 0;
}

static bool has_control(const char *text) {
    for (; *text; text++)
        if (sb_is_control(*text)) return true;
    return false;
}

static bool begins_with_key(sb_slice text) {
    size_t length = 0;
    text = sb_slice_trim(text);
    while (length < text.length &&
           (sb_is_alnum(text.start[length]) || strchr("_.-/", text.start[length])))
        length++;
    return length > 0 && length < text.length && text.start[length] == '=';
}

/* Outside quotes, a label also ends at a space or semicolon that another follows. */
static sb_slice next_label(sb_slice *list) {
    const char *equals = memchr(list->start, '=', list->length);
    char quote = 0;
    for (size_t i = 0; i < list->length && list->start[i] != ','; i++) {
        const char c = list->start[i];
        const sb_slice before = {list->start, i};
        const sb_slice after = {list->start + i + 1, list->length - i - 1};
        if (!equals || list->start + i <= equals) continue;
        if (c == quote || (list->start + i == equals + 1 && (c == '"' || c == '\'')))
            quote = (char)(quote ? 0 : c);
        if (quote || !strchr(SEPARATORS, c) ||
            !(begins_with_key(after) || (c == ';' && after.length == 0)))
            continue;
        *list = after;
        return before;
    }
    return sb_slice_split(list, ',');
}

bool sb_value_parse_pairs(sb_slice text, sb_pair_syntax syntax, sb_arena *memory, sb_pairs *pairs) {
    sb_pair found[MAX_PAIRS];
    size_t count = 0;
    while (text.length > 0) {
        sb_slice rest =
            sb_value_clean(syntax == SB_AS_LABELS ? next_label(&text) : sb_slice_split(&text, ','));
        if (rest.length == 0) continue;
        if (count == MAX_PAIRS || !memchr(rest.start, '=', rest.length)) return false;
        const sb_slice key_text = sb_value_clean(sb_slice_split(&rest, '='));
        rest = sb_value_clean(rest);
        char *key = sb_arena_text(memory, key_text.start, key_text.length);
        char *value = sb_arena_text(memory, rest.start, rest.length);
        if (!key || !value || !key[0]) return false;
        const bool well_formed = sb_percent_decode(value);
        if (syntax == SB_AS_ATTRIBUTES && !(well_formed && sb_percent_decode(key))) return false;
        if (value[0] || syntax == SB_AS_LABELS) found[count++] = (sb_pair){key, value};
    }
    /* Of a repeated key the last one counts. */
    while (count-- > 0)
        sb_pairs_add_even_empty(pairs, memory, found[count].key, found[count].value);
    return true;
}

static bool parse_headers(sb_slice text, sb_arena *memory, sb_pairs *out) {
    sb_pairs headers = {0};
    if (!sb_value_parse_pairs(text, SB_AS_HEADERS, memory, &headers)) return false;
    for (size_t i = 0; i < headers.count; i++) {
        for (const char *c = headers.items[i].key; *c; c++)
            if (!sb_is_alnum(*c) && !strchr("-_.!#$%&'*+^`|~", *c)) return false;
        if (has_control(headers.items[i].value)) return false;
    }
    *out = headers;
    return true;
}

/* A scheme is guessed only where a wrong guess could expose nothing. */
static const char *parse_url(const char *text, sb_arena *memory) {
    enum { HTTPS_PORT = 443 };
    sb_url url;
    if (!sb_url_parse(sb_slice_of(text), &url)) return NULL;
    const bool is_secure = url.has_scheme ? url.is_secure : url.port == HTTPS_PORT;
    if (!url.has_scheme && !is_secure && !sb_url_is_loopback(&url)) return NULL;
    return sb_arena_format(memory, "%s://%.*s", is_secure ? "https" : "http", (int)url.rest.length,
                           url.rest.start);
}

static bool parse_text(sb_option_type type, const char *text, sb_arena *memory, const char **out) {
    if (type == SB_OPTION_LISTEN && sb_slice_is_among(sb_slice_of(text), WORDS_FOR_OFF))
        return true;
    if (type == SB_OPTION_LISTEN) text = sb_listen_parse(text, memory);
    if (type == SB_OPTION_URL) text = parse_url(text, memory);
    if (type == SB_OPTION_PATH || type == SB_OPTION_OUTPUT)
        text = sb_path_parse(text, type == SB_OPTION_OUTPUT, memory);
    if (type == SB_OPTION_PATH_LIST) text = sb_path_list_parse(text, memory);
    if (!text || (type == SB_OPTION_HEADER_TEXT && has_control(text))) return false;
    *out = text;
    return true;
}

static bool parse_signal(const char *text, int64_t *out) {
    const int number = sb_signal_parse(text);
    if (number) *out = number;
    return number != 0;
}

bool sb_value_parse(const sb_option *option, sb_slice text, int64_t bare_unit, sb_config *config) {
    void *field = (char *)config + option->offset;
    sb_arena *memory = &config->memory;
    const char *copy = sb_arena_text(memory, text.start, text.length);
    if (!copy) return false;
    switch (option->type) {
    case SB_OPTION_CHOICE: return parse_choice(option, text, field);
    case SB_OPTION_CHOICES: return parse_choices(option, text, field);
    case SB_OPTION_RATE: return parse_quantity(option, text, rate_units, 1, field);
    case SB_OPTION_DURATION: return parse_quantity(option, text, duration_units, bare_unit, field);
    case SB_OPTION_SIZE: return parse_quantity(option, text, size_units, 1, field);
    case SB_OPTION_SHARE: return parse_share(option, text, field);
    case SB_OPTION_SIGNAL: return parse_signal(copy, field);
    case SB_OPTION_LABELS: return sb_value_parse_pairs(text, SB_AS_LABELS, memory, field);
    case SB_OPTION_HEADERS: return parse_headers(text, memory, field);
    default: return parse_text(option->type, copy, memory, field);
    }
}

void sb_value_show(const sb_option *option, sb_slice text, char *out, size_t capacity) {
    if (option->flags & SB_OPTION_SECRET)
        sb_format(out, capacity, "(hidden)");
    else if (option->type == SB_OPTION_URL ||
             (option->type == SB_OPTION_LISTEN && memchr(text.start, '@', text.length)))
        sb_url_show(text, out, capacity);
    else
        sb_utf8_clean(text, out, capacity);
}
