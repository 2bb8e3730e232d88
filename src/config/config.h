/* config.h: the settings of one run of the profiler, parsed and checked. */
#pragma once

#include "config/pairs.h"
#include "stackbeat.h"

/* These follow the order of the option's choices. */
enum {
    SB_PROTOCOL_PYROSCOPE,
    SB_PROTOCOL_OTLP,
    SB_PROTOCOL_PARCA,
    SB_PROTOCOL_OTLP_GRPC,
    SB_PROTOCOL_COUNT
};
enum { SB_FORMAT_PPROF, SB_FORMAT_OTLP };
enum { SB_ENGINE_AUTO, SB_ENGINE_TIMER, SB_ENGINE_PERF, SB_ENGINE_SUSPEND };
enum { SB_UNNAMED_BY_OFFSET, SB_UNNAMED_BY_ADDRESS };
enum { SB_COMPRESSION_GZIP, SB_COMPRESSION_NONE };

/* Text is NULL when unset. Paths are absolute, so they keep their meaning after a chdir. */
typedef struct sb_config {
    sb_arena memory;

    const char *output; /* a directory ends in a slash */
    int64_t format;
    int64_t output_limit;

    const char *endpoint;
    int64_t protocol;
    sb_pairs headers;
    const char *tenant;
    const char *user;
    const char *password;
    const char *password_file;
    const char *token;
    const char *token_file;
    const char *ca_file;
    const char *client_certificate;
    const char *client_key;
    const char *proxy; /* from the usual variables; "" for none */
    const char *no_proxy;
    const char *withheld; /* what is said of an OTEL_ secret that is not for our endpoint */
    int64_t compression;
    int64_t timeout; /* 0: none */
    int64_t exit_timeout;
    int64_t queue_limit;
    const char *spool;
    int64_t spool_limit;

    const char *journal;

    const char *listen; /* as config/listen.h gives it */
    const char *listen_token;
    const char *listen_token_file;

    const char *service;
    sb_pairs labels; /* an empty value drops the automatic label of that name */
    const char *programs;

    int64_t profiles; /* an SB_KIND_BIT for each */
    int64_t heap_rate;
    int64_t lock_rate;
    int64_t stall_threshold;
    int64_t timeline;
    int64_t recent;
    int64_t hz;
    int64_t budget; /* millionths of the host's CPU time; 0: none */
    int64_t interval;
    int64_t engine;
    int64_t signal;
    int64_t flush_on_signal;

    int64_t symbols; /* an sb_symbol_level */
    int64_t unnamed_code;
    int64_t symbol_memory;
    const char *debug_directories;
    int64_t log; /* an sb_log_level */

    bool endpoint_is_complete; /* nothing is to be appended to it */
    bool symbols_are_chosen, exit_timeout_is_chosen;
} sb_config;

/* Otherwise the profiler only stands by for requests. */
static inline bool sb_config_exports(const sb_config *config) {
    return config->output || config->endpoint;
}

/* How much of the past is kept; 0 for none. */
static inline int64_t sb_config_recent(const sb_config *config) {
    return config->timeline ? config->recent : 0;
}
#define SB_NO_RECENT_PAST                                                                          \
    "none is kept; that needs STACKBEAT_TIMELINE=on, and STACKBEAT_RECENT above 0"

/* Whether samples are taken when nobody has asked for them. */
static inline bool sb_config_is_continuous(const sb_config *config) {
    return sb_config_exports(config) || sb_config_recent(config) > 0;
}

static inline bool sb_config_speaks_otlp(const sb_config *config) {
    return config->protocol == SB_PROTOCOL_OTLP || config->protocol == SB_PROTOCOL_OTLP_GRPC;
}

static inline bool sb_config_hashes_files(const sb_config *config) {
    return config->format == SB_FORMAT_OTLP || sb_config_speaks_otlp(config);
}

#define SB_DEBUG_DIRECTORY "/usr/lib/debug"

#define SB_PARCA_MISNAMES                                                                          \
    "Parca 0.28 gives functions the wrong names over OTLP; use STACKBEAT_PROTOCOL=parca"

/* Each of these logs what it refuses. */

/* Sets or clears an override, as stackbeat_configure describes. */
stackbeat_status sb_config_override(const char *name, const char *value);

/* Combines overrides, the environment and defaults. A bad value is replaced by its default, except
 * that pushing is turned off where that could send data somewhere, or in some way, not meant. */
stackbeat_status sb_config_load(sb_config *config);
void sb_config_free(sb_config *config);

/* Whether the environment has anything for us at all. Cheap, and allocates nothing. */
bool sb_config_is_mentioned(void);
