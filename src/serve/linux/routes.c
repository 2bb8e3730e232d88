#include "serve/linux/routes.h"

#include "config/values.h"
#include "os/clock.h"
#include "serve/answer.h"
#include "serve/linux/pages.h"

#include <string.h>

#define USUAL_WINDOW (30 * SB_SECOND)
/* Long enough for every running thread to get a sample at this rate. */
#define CENSUS_TIME (50 * SB_MILLISECOND)
#define CENSUS_HZ 99

static bool is_exactly(sb_slice text, const char *word) {
    return text.length == strlen(word) && memcmp(text.start, word, text.length) == 0;
}

/* Empty if the query lacks it. */
static sb_slice parameter(sb_slice query, const char *name) {
    while (query.length > 0) {
        sb_slice pair = sb_slice_split(&query, '&');
        if (is_exactly(sb_slice_split(&pair, '='), name)) return pair;
    }
    return sb_slice_of("");
}

static bool is_set(sb_slice query, const char *name) {
    return parameter(query, name).length > 0 && !is_exactly(parameter(query, name), "0");
}

/* Leaves `out` alone if the query lacks it. */
static bool take_number(sb_slice query, const char *name, sb_option_type type, int64_t least,
                        int64_t most, int64_t *out) {
    const sb_slice text = parameter(query, name);
    const sb_option option = {
        .type = type, .offset = offsetof(sb_config, interval), .smallest = least, .largest = most};
    sb_config parsed = {.interval = *out};
    const bool is_valid = text.length == 0 || sb_value_parse(&option, text, SB_SECOND, &parsed);
    *out = parsed.interval;
    sb_config_free(&parsed);
    return is_valid;
}

static sb_response read_wish(sb_slice query, const sb_config *config, sb_wish *out) {
    const sb_kind_info *kind = &sb_kinds[out->kind];
    int64_t hz = config->hz;
    out->duration = kind->is_timed ? USUAL_WINDOW : 0;
    if (!take_number(query, "seconds", SB_OPTION_DURATION, 10 * SB_MILLISECOND, SB_LONGEST_WINDOW,
                     &out->duration))
        return sb_refusal(400, "seconds must be a number from 0.01 to 3600");
    out->looks_back = parameter(query, "last").length > 0;
    if (!take_number(query, "last", SB_OPTION_DURATION, 10 * SB_MILLISECOND, SB_LONGEST_WINDOW,
                     &out->duration))
        return sb_refusal(400, "last must be a number of seconds from 0.01 to 3600");
    if (!take_number(query, "hz", SB_OPTION_RATE, 1, SB_HIGHEST_REQUESTED_HZ, &hz))
        return sb_refusal(400, "hz must be a whole number from 1 to 1000");
    out->hz = (unsigned)hz;
    out->is_instant = out->duration == 0 || out->kind == SB_THREADS;
    out->keeps_state = out->is_instant || is_exactly(parameter(query, "inuse"), "end");
    out->has_details = out->looks_back || is_set(query, "details");
    out->is_text = is_set(query, "debug");
    if (out->kind == SB_THREADS) out->duration = CENSUS_TIME;
    if (out->kind == SB_THREADS) out->hz = SB_MAX(out->hz, CENSUS_HZ);
    return (sb_response){0};
}

/* Scrapers ask for these by default, and would report an error each time. */
static sb_response answer_with_nothing(const sb_wish *wish, const sb_config *config,
                                       const char *reason) {
    if (wish->has_details) return sb_refusal(409, "%s", reason);
    sb_response response = {200, .type = wish->is_text ? SB_PLAIN_TEXT : SB_BYTES};
    sb_profile empty;
    sb_profile_init(&empty);
    empty.kind = wish->kind;
    empty.start = sb_clock_unix();
    empty.duration = wish->duration;
    empty.period = wish->kind == SB_HEAP ? config->heap_rate : 1;
    sb_answer_encode(&empty, wish, NULL, reason, &response.body);
    sb_profile_free(&empty);
    return response.body.size > 0 ? response : sb_refusal(503, "out of memory");
}

static sb_response admit_look_back(sb_slice query, const sb_config *config, sb_kind kind) {
    if (parameter(query, "seconds").length > 0 || parameter(query, "hz").length > 0)
        return sb_refusal(400, "last is of the past, so neither seconds nor hz can go with it");
    if (!sb_config_recent(config))
        return sb_refusal(409, "there is no recent past: " SB_NO_RECENT_PAST);
    if (!(config->profiles & SB_KIND_BIT(kind)))
        return sb_refusal(
            409,
            "only the types in STACKBEAT_PROFILES have a recent past, and %s is not among them",
            sb_kinds[kind].name);
    return (sb_response){0};
}

static bool find_kind(sb_slice name, sb_wish *out) {
    if (is_exactly(name, "allocs"))
        out->default_column = sb_kinds[SB_HEAP].columns[SB_ALLOCATED_BYTES].name;
    if (is_exactly(name, "allocs")) name = sb_slice_of(sb_kinds[SB_HEAP].path);
    for (out->kind = 0; out->kind < SB_KIND_COUNT; out->kind++)
        if (is_exactly(name, sb_kinds[out->kind].path) ||
            is_exactly(name, sb_kinds[out->kind].name))
            return true;
    return false;
}

static sb_response route_profile(sb_slice name, sb_slice query, const sb_config *config,
                                 sb_wish *out) {
    *out = (sb_wish){0};
    if (!find_kind(name, out))
        return sb_refusal(404, "there is no such profile; " SB_PPROF_PATH " lists them");
    const sb_response refusal = read_wish(query, config, out);
    if (refusal.status) return refusal;
    if (out->looks_back) return admit_look_back(query, config, out->kind);
    if ((sb_kinds[out->kind].needs & SB_NEEDS_SAMPLING) ||
        (config->profiles & SB_KIND_BIT(out->kind)))
        return (sb_response){0};
    char reason[160];
    sb_format(reason, sizeof reason,
              "there is no %s profile: start the program with that in STACKBEAT_PROFILES, and with "
              "libstackbeat-hooks.so",
              sb_kinds[out->kind].name);
    return answer_with_nothing(out, config, reason);
}

/* pprof asks about code that has no names, and fails without an answer. We know no more. */
static sb_response know_no_symbols(void) {
    sb_response response = {200, .type = SB_PLAIN_TEXT};
    sb_buffer_print(&response.body, "num_symbols: 0\n");
    return response;
}

sb_response sb_route_request(const sb_asking *asking, const sb_server_setup *setup, sb_wish *out) {
    sb_slice query = sb_slice_of(sb_asking_text(&asking->target));
    sb_slice path = sb_slice_split(&query, '?');
    const int method = asking->parser.method;
    if (is_exactly(path, SB_PPROF_PATH "symbol")) return know_no_symbols();
    if (method != HTTP_GET && method != HTTP_HEAD)
        return sb_refusal(405, "only GET and HEAD are served");
    if (is_exactly(path, "/metrics")) return sb_page_metrics(setup);
    if (is_exactly(path, SB_STATUS_PATH)) return sb_page_status(setup);
    if (is_exactly(path, SB_PPROF_PATH)) return sb_page_index(setup, sb_asking_text(&asking->host));
    if (is_exactly(path, "/") || is_exactly(path, "/debug/pprof"))
        return (sb_response){302, SB_PLAIN_TEXT,
                             .further_header = "Location: " SB_PPROF_PATH "\r\n"};
    if (is_exactly(path, "/debug/fgprof"))
        path = sb_slice_of(SB_PPROF_PATH "wall"); /* Alloy's name */
    if (!sb_slice_skip(&path, SB_PPROF_PATH))
        return sb_refusal(404, "there is no such page; see " SB_PPROF_PATH);
    const sb_response response = route_profile(path, query, setup->config, out);
    return response.status || method == HTTP_GET
               ? response
               : sb_refusal(405, "a profile is only given for GET");
}
