#include "serve/linux/pages.h"

#include "base/version.h"
#include "config/show.h"
#include "export/sink.h"
#include "os/clock.h"
#include "os/process.h"

#include <inttypes.h>
#include <string.h>

typedef struct page {
    sb_buffer text;
    bool failed;
} page;

#define PRINT(to, ...) ((to)->failed |= !sb_buffer_print(&(to)->text, __VA_ARGS__))

static sb_response finish(page *out, const char *type) {
    if (!out->failed) return (sb_response){200, type, .body = out->text};
    sb_buffer_free(&out->text);
    return sb_refusal(503, "out of memory");
}

static void print_in_html(page *out, const char *text) {
    char clean[256];
    sb_utf8_clean(sb_slice_of(text), clean, sizeof clean);
    for (const char *at = clean; *at; at++)
        strchr("<>&\"'", *at) || sb_is_control(*at) ? PRINT(out, "&#%d;", *at)
                                                    : PRINT(out, "%c", *at);
}

static void list_profile(page *out, const sb_server_setup *setup, const char *host, sb_kind kind,
                         const char *path, const char *summary) {
    const sb_kind_info *info = &sb_kinds[kind];
    PRINT(out, "<tr><td><a href=\"%s?debug=1%s\">%s</a><td>%s", path,
          info->is_timed ? "&amp;seconds=5" : "", path, summary);
    if (!(info->needs & SB_NEEDS_SAMPLING) && !(setup->config->profiles & SB_KIND_BIT(kind)))
        PRINT(out, ". Empty, since STACKBEAT_PROFILES does not list %s", info->name);
    PRINT(out, "<td><code>go tool pprof -http=: %shttp://%s" SB_PPROF_PATH "%s</code>\n",
          info->is_timed ? "-seconds=10 " : "", host, path);
}

sb_response sb_page_index(const sb_server_setup *setup, const char *host) {
    /* It goes into commands that someone will paste. */
    if (!host[0] ||
        host[strspn(host, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-:[]")])
        host = "HOST:PORT";
    page out = {0};
    PRINT(&out, "<!doctype html><html lang=\"en\"><meta charset=\"utf-8\"><title>" SB_PPROF_PATH
                "</title>\n"
                "<style>body{font:15px system-ui;margin:2em;color-scheme:light "
                "dark}td,th{padding:.3em 1.5em .3em 0;text-align:left}</style>\n<h1>");
    print_in_html(&out, setup->config->service);
    PRINT(&out,
          "</h1>\n<p>Process %" PRId64 " and its forked children, profiled by stackbeat " SB_VERSION
          ".\n<table><tr><th>As text<th>Shows<th>As a graph\n",
          sb_process_id());
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++) {
        list_profile(&out, setup, host, kind, sb_kinds[kind].path, sb_kinds[kind].summary);
        if (kind == SB_HEAP)
            list_profile(&out, setup, host, kind, "allocs", "Who has allocated memory");
    }
    PRINT(&out,
          "</table>\n<p><code>?seconds=N</code> gives a window, and <code>?hz=N</code> its rate. "
          "With a timeline, <code>?last=N</code> gives the recent past. "
          "There is also the "
          "<a href=\"../stackbeat/status\">status</a>, and <a href=\"../../metrics\">metrics</a> "
          "for Prometheus.\n"
          "<p><code>stackbeat top http://%s</code> shows a live table, and <code>stackbeat record "
          "http://%s -o flame.html</code> "
          "makes a flame graph.\n",
          host, host);
    return finish(&out, "text/html; charset=utf-8");
}

static const struct counter {
    stackbeat_counter_id id;
    const char *name, *meaning;
} counters[] = {
    {STACKBEAT_SAMPLES_TAKEN, "samples_taken", "Stacks captured"},
    {STACKBEAT_SAMPLES_DROPPED, "samples_dropped",
     "Stacks lost to a full buffer or a lack of memory"},
    {STACKBEAT_SAMPLES_TRUNCATED, "samples_truncated", "Stacks cut short of their thread's root"},
    {STACKBEAT_SAMPLES_MISSED, "samples_missed", "Times that a thread could not be stopped"},
    {STACKBEAT_PROFILES_SENT, "profiles_sent",
     "Files written, and pushes that a backend has accepted"},
    {STACKBEAT_PROFILES_FAILED, "profiles_failed", "Files and pushes given up for good"},
    {STACKBEAT_PUSH_RETRIES, "push_retries", "Failed pushes that were kept for another attempt"},
    {STACKBEAT_THREADS_UNSAMPLED, "threads_unsampled", "Threads for which no timer could be had"},
    {STACKBEAT_LABELS_FOLDED, "labels_folded", "Labels cut, refused or replaced"},
    {STACKBEAT_RESOURCE_FAILURES, "resource_failures",
     "Times that a lack of memory or descriptors cost detail"},
    {STACKBEAT_SLOWDOWNS, "slowdowns", "Times that the rate was lowered to keep to the budget"}};

static size_t count_queued(const sb_server_setup *setup, size_t *bytes) {
    *bytes = 0;
    return setup->config->endpoint ? sb_push_sink.waiting(bytes) : 0;
}

/* Not by %f, whose decimal point follows the host's locale. */
static void show_ratio(int64_t part, int64_t whole, int decimals, char out[32]) {
    int64_t scale = 1;
    for (int i = 0; i < decimals; i++) scale *= 10;
    const int64_t units =
        whole > 0 ? (int64_t)((double)part / (double)whole * (double)scale + 0.5) : 0;
    sb_format(out, 32, "%" PRId64 ".%0*" PRId64, units / scale, decimals, units % scale);
}

static void print_row(void *context, const char *name, const char *value) {
    page *out = context;
    const size_t start = out->text.size;
    PRINT(out, "  %-29s %s\n", name, value);
    for (size_t at = start; at + 1 < out->text.size; at++)
        if (sb_is_control((char)out->text.data[at])) out->text.data[at] = '?';
}

#define ROW(out, name, ...)                                                                        \
    (sb_format(value, sizeof value, __VA_ARGS__), print_row(out, name, value))

static void print_sampling(page *out, const sb_vitals *vitals) {
    char value[256] = "";
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++)
        if (vitals->kinds >> kind & 1)
            sb_format(value + strlen(value), sizeof value - strlen(value), "%s%s",
                      value[0] ? "," : "", sb_kinds[kind].name);
    print_row(out, "profiling", value[0] ? value : "nothing; standing by");
    const char *mechanism = vitals->mechanism;
    print_row(out, "engine", mechanism ? mechanism : "starting");
    const int64_t period = vitals->period;
    if (period == 0)
        print_row(out, "rate", "0 Hz, until a request needs samples");
    else
        ROW(out, "rate", "%" PRId64 " Hz%s", (SB_SECOND + period / 2) / period,
            vitals->slowdown > 1 ? ", lowered to keep within STACKBEAT_BUDGET" : "");
    const int64_t achieved = vitals->achieved_hz;
    if (achieved > 0)
        ROW(out, "rate achieved", "%" PRId64 " samples for each second of CPU time", achieved);
}

sb_response sb_page_status(const sb_server_setup *setup) {
    page out = {0};
    char value[1024];
    char seconds[32];
    char share[32];
    const int64_t age = sb_clock_now() - setup->began;
    const int64_t cost = (int64_t)stackbeat_counter(STACKBEAT_COST_NANOSECONDS);
    PRINT(&out, "stackbeat " SB_VERSION "\n\nProcess\n");
    ROW(&out, "id", "%" PRId64, sb_process_id());
    print_row(&out, "program", sb_program_name());
    ROW(&out, "profiled for", "%" PRId64 " s", age / SB_SECOND);
    ROW(&out, "children", "%u", setup->count_children());
    print_sampling(&out, setup->vitals);
    show_ratio(cost, SB_SECOND, 3, seconds);
    show_ratio(100 * cost, age, 3, share);
    ROW(&out, "cost", "%s s of CPU time, or %s%% of a core", seconds, share);
    size_t bytes = 0;
    const size_t queued = count_queued(setup, &bytes);
    ROW(&out, "queue", "%zu pushes, of %zu bytes", queued, bytes);
    const char *error = stackbeat_last_error();
    print_row(&out, "last error", error[0] ? error : "none");
    PRINT(&out, "\nCounters\n");
    for (size_t i = 0; i < SB_COUNT_OF(counters); i++)
        ROW(&out, counters[i].name, "%" PRIu64, stackbeat_counter(counters[i].id));
    PRINT(&out, "\nSettings\n");
    sb_config_show(setup->config, print_row, &out);
    return finish(&out, SB_PLAIN_TEXT);
}

static void print_metric(page *out, const char *name, bool is_counter, const char *meaning,
                         const char *value) {
    const char *suffix = is_counter ? "_total" : "";
    PRINT(out, "# HELP stackbeat_%s%s %s.\n# TYPE stackbeat_%s%s %s\nstackbeat_%s%s %s\n", name,
          suffix, meaning, name, suffix, is_counter ? "counter" : "gauge", name, suffix, value);
}

static void print_count(page *out, const char *name, bool is_counter, const char *meaning,
                        uint64_t count) {
    char value[32];
    sb_format(value, sizeof value, "%" PRIu64, count);
    print_metric(out, name, is_counter, meaning, value);
}

sb_response sb_page_metrics(const sb_server_setup *setup) {
    page out = {0};
    char value[32];
    for (const struct counter *at = counters; at < counters + SB_COUNT_OF(counters); at++)
        print_count(&out, at->name, true, at->meaning, stackbeat_counter(at->id));
    show_ratio((int64_t)stackbeat_counter(STACKBEAT_COST_NANOSECONDS), SB_SECOND, 6, value);
    print_metric(&out, "cost_seconds", true,
                 "CPU time in the profiler's threads and in taking CPU samples", value);
    show_ratio(SB_SECOND, setup->vitals->period, 2, value);
    print_metric(&out, "sampling_hertz", false, "Samples for each second of a thread's CPU time",
                 value);
    size_t bytes = 0;
    print_count(&out, "queued_pushes", false, "Pushes that wait in memory",
                count_queued(setup, &bytes));
    print_count(&out, "queued_bytes", false, "The size of those pushes", bytes);
    print_count(&out, "children", false, "Forked children for which this process answers",
                setup->count_children());
    return finish(&out, "text/plain; version=0.0.4; charset=utf-8");
}
