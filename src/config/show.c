#include "config/show.h"

#include "config/values.h"
#include "os/process.h"

#include <inttypes.h>
#include <string.h>

#define HIDDEN "(hidden)"

typedef struct text {
    char chars[2 * SB_PATH_MAX];
} text;

#define APPEND(to, ...)                                                                            \
    sb_format((to)->chars + strlen((to)->chars), sizeof(to)->chars - strlen((to)->chars),          \
              __VA_ARGS__)

typedef struct unit {
    int64_t size;
    const char *name;
} unit;

/* The units descend, and the last has the size 1. */
static void show_quantity(text *out, int64_t value, const unit *units) {
    while (units->size > 1 && value % units->size != 0) units++;
    APPEND(out, "%" PRId64 "%s", value / units->size, units->name);
}

static void show_choices(text *out, const sb_option *option, int64_t chosen) {
    for (sb_slice rest = sb_slice_of(option->accepted); rest.length > 0; chosen >>= 1) {
        const sb_slice word = sb_slice_trim(sb_slice_split(&rest, ','));
        if (chosen & 1)
            APPEND(out, "%s%.*s", out->chars[0] ? "," : "", (int)word.length, word.start);
    }
}

static void show_signal(text *out, const sb_option *option, int64_t number) {
    for (sb_slice rest = sb_slice_of(option->accepted); rest.length > 0;) {
        const sb_slice word = sb_value_next_word(&rest);
        sb_format(out->chars, sizeof out->chars, "%.*s", (int)word.length, word.start);
        if (sb_signal_parse(out->chars) == number) return;
    }
    const int first = sb_signal_parse("SIGRTMIN");
    sb_format(out->chars, sizeof out->chars, first ? "SIGRTMIN+%d" : "%d", (int)number - first);
    if (number == 0) sb_format(out->chars, sizeof out->chars, "%s", option->fallback);
}

static void show_pairs(text *out, const sb_pairs *pairs, bool is_secret) {
    for (size_t i = pairs->count; i-- > 0;)
        APPEND(out, "%s=%s%s", pairs->items[i].key, is_secret ? HIDDEN : pairs->items[i].value,
               i > 0 ? "," : "");
}

static void show_value(text *out, const sb_option *option, const void *field) {
    static const unit durations[] = {
        {SB_SECOND, "s"}, {SB_MILLISECOND, "ms"}, {1000, "us"}, {1, "ns"}};
    static const unit sizes[] = {{1 << 30, "GB"}, {1 << 20, "MB"}, {1 << 10, "KB"}, {1, ""}};
    const int64_t *number = field;
    const char *const *string = field;
    switch (option->type) {
    case SB_OPTION_CHOICE: show_choices(out, option, INT64_C(1) << *number); break;
    case SB_OPTION_CHOICES: show_choices(out, option, *number); break;
    case SB_OPTION_RATE: APPEND(out, "%" PRId64, *number); break;
    case SB_OPTION_DURATION: show_quantity(out, *number, durations); break;
    case SB_OPTION_SIZE: show_quantity(out, *number, sizes); break;
    case SB_OPTION_SHARE:
        *number ? APPEND(out, "%g%%", (double)*number / 1e4) : APPEND(out, "off");
        break;
    case SB_OPTION_SIGNAL: show_signal(out, option, *number); break;
    case SB_OPTION_LABELS:
    case SB_OPTION_HEADERS: show_pairs(out, field, option->flags & SB_OPTION_SECRET); break;
    default:
        if (*string) sb_value_show(option, sb_slice_of(*string), out->chars, sizeof out->chars);
    }
}

void sb_config_show(const sb_config *config, sb_row_visitor *visit, void *context) {
    for (size_t i = 0; i < SB_OPTION_COUNT; i++) {
        const sb_option *option = &sb_options[i];
        char name[64];
        text value = {""};
        sb_format(name, sizeof name, SB_OPTION_PREFIX "%s", option->name);
        show_value(&value, option, (const char *)config + option->offset);
        if (value.chars[0]) visit(context, name, value.chars);
    }
    if (config->withheld) visit(context, "note", config->withheld);
    char proxy[256];
    sb_url_show(sb_slice_of(config->proxy), proxy, sizeof proxy);
    if (proxy[0]) visit(context, "proxy", proxy);
    if (proxy[0] && config->no_proxy[0]) visit(context, "no proxy for", config->no_proxy);
}
