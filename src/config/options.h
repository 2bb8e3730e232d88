/* options.h: the one table of options, behind the environment, the API, the command's flags and
 * the reference page. */
#pragma once

#include "base/text.h"
#include "config/config.h"

#define SB_OPTION_PREFIX "STACKBEAT_"

typedef enum sb_option_type {
    SB_OPTION_TEXT,
    SB_OPTION_HEADER_TEXT, /* text without control characters */
    SB_OPTION_PATH,
    SB_OPTION_OUTPUT,
    SB_OPTION_PATH_LIST,
    SB_OPTION_URL,
    SB_OPTION_LISTEN,
    SB_OPTION_CHOICE,
    SB_OPTION_CHOICES,
    SB_OPTION_RATE,
    SB_OPTION_DURATION,
    SB_OPTION_SIZE,
    SB_OPTION_SHARE, /* in millionths; "off" is 0 */
    SB_OPTION_SIGNAL,
    SB_OPTION_LABELS,
    SB_OPTION_HEADERS
} sb_option_type;

enum {
    SB_OPTION_SECRET = 1,      /* its value is never shown */
    SB_OPTION_GUARDS_PUSH = 2, /* a bad value turns pushing off */
    SB_OPTION_GUARDS_LISTEN = 4
};

typedef struct sb_option {
    const char *name;    /* without the prefix */
    const char *summary; /* for --help */
    sb_option_type type;
    unsigned flags;
    size_t offset;        /* in sb_config */
    const char *fallback; /* the default, as a user would type it; or NULL */
    const char *accepted; /* completes "expected ..."; for choices, the list itself */
    int64_t smallest, largest;
    const char *otel_name; /* its twin after OTEL_EXPORTER_OTLP_, or NULL */
} sb_option;

#define SB_OPTION_COUNT 45
extern const sb_option sb_options[SB_OPTION_COUNT];

static inline bool sb_option_is_path(const sb_option *option) {
    return option->type == SB_OPTION_PATH || option->type == SB_OPTION_OUTPUT ||
           option->type == SB_OPTION_PATH_LIST;
}

/* Ignores case and the prefix, and takes - for _. */
const sb_option *sb_option_find(sb_slice name);
/* The option that a mistyped name most likely means, or NULL. */
const sb_option *sb_option_nearest(sb_slice name);
