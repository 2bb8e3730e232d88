#include "base/after_fork.h"
#include "base/alloc.h"
#include "base/log.h"
#include "config/otel.h"
#include "config/sources.h"
#include "os/process.h"

#include <string.h>

static sb_mutex lock;
static char *overrides[SB_OPTION_COUNT];

SB_AFTER_FORK {
    sb_mutex_reset(&lock);
}

static bool apply_own(const sb_option *option, sb_slice value, const char *consequence,
                      sb_config *config) {
    char variable[64];
    sb_format(variable, sizeof variable, SB_OPTION_PREFIX "%s", option->name);
    return sb_apply_setting(option, variable, value, SB_SECOND, consequence, config);
}

static void warn_of_surprises(const sb_option *option) {
    char variable[64];
    sb_format(variable, sizeof variable, SB_OPTION_PREFIX "%s", option->name);
    sb_setting_warn_of_surprises(option, variable);
}

static void report_unknown(sb_log_level level, sb_slice name) {
    const sb_option *nearest = sb_option_nearest(name);
    sb_log(level, "%.*s is not a setting%s%s%s", (int)SB_MIN(name.length, 80), name.start,
           nearest ? "; did you mean " SB_OPTION_PREFIX : "", nearest ? nearest->name : "",
           nearest ? "?" : "");
}

static stackbeat_status out_of_memory(void) {
    sb_log(SB_LOG_ERROR, "out of memory while reading the settings");
    return STACKBEAT_ERR_RESOURCES;
}

stackbeat_status sb_config_override(const char *name, const char *value) {
    const sb_option *option = sb_option_find(sb_slice_of(name));
    if (!option) {
        report_unknown(SB_LOG_ERROR, sb_slice_of(name ? name : "NULL"));
        return STACKBEAT_ERR_INVALID;
    }
    const sb_slice cleaned = sb_value_clean(sb_slice_of(value));
    char *copy = NULL;
    if (cleaned.length > 0) {
        sb_config trial = {0};
        const bool valid = apply_own(option, cleaned, SB_DEFAULT_IS_USED, &trial);
        const bool had_memory = !trial.memory.failed;
        if (valid && option->offset == offsetof(sb_config, log))
            sb_log_set_level((sb_log_level)trial.log);
        sb_config_free(&trial);
        if (!valid && had_memory) return STACKBEAT_ERR_INVALID;
        copy = had_memory ? sb_alloc(cleaned.length + 1, 1) : NULL;
        if (!copy) return out_of_memory();
        memcpy(copy, cleaned.start, cleaned.length);
    }
    sb_mutex_lock(&lock);
    /* In this order a child forked meanwhile sees no freed pointer. */
    char *previous = overrides[option - sb_options];
    overrides[option - sb_options] = copy;
    sb_mutex_unlock(&lock);
    sb_free(previous);
    return STACKBEAT_OK;
}

static bool is_ours(const char *entry) {
    sb_slice name = sb_slice_trim(sb_slice_of(entry));
    return sb_slice_skip(&name, SB_OPTION_PREFIX);
}

bool sb_config_is_mentioned(void) {
    for (const char *const *entry = sb_environment(); *entry; entry++)
        if (is_ours(*entry)) return true;
    return sb_otel_names_destination();
}

static void warn_of_unknown_variables(void) {
    for (const char *const *entry = sb_environment(); *entry; entry++) {
        if (!is_ours(*entry)) continue;
        sb_slice rest = sb_slice_of(*entry);
        const sb_slice name = sb_slice_split(&rest, '=');
        if (strncmp(*entry, SB_OPTION_PREFIX, strlen(SB_OPTION_PREFIX)) != 0 ||
            memchr(name.start, '-', name.length) || !sb_option_find(name))
            report_unknown(SB_LOG_WARN, name);
    }
}

static bool credentials_agree(const sb_config *config) {
    const bool has_password = config->password || config->password_file;
    const char *problem = NULL;
    if (has_password && !config->user) problem = "a password needs STACKBEAT_AUTH_USER";
    if (config->user && (config->token || config->token_file))
        problem = "set either STACKBEAT_AUTH_USER or a token, not both";
    if (config->client_key && !config->client_certificate)
        problem = "a client key needs a client certificate";
    if (problem) sb_log(SB_LOG_ERROR, "%s; " SB_PUSH_IS_OFF, problem);
    return !problem;
}

static const char *first_variable(sb_config *config, const char *name, const char *fallback) {
    sb_slice value = sb_setting("", name);
    if (value.length == 0) value = sb_setting("", fallback);
    return sb_arena_text(&config->memory, value.start, value.length);
}

/* Read now, because libcurl would read them on our thread, racing with the host's setenv. */
static void load_proxy(sb_config *config, const sb_url *endpoint) {
    config->proxy = config->no_proxy = "";
    /* A proxy's loopback is not ours, and it would see the credentials. */
    if (sb_url_is_loopback(endpoint)) return;
    /* Under CGI a client can set HTTP_PROXY by sending a Proxy header. */
    const bool under_cgi = sb_setting("", "REQUEST_METHOD").length > 0;
    const char *plain = under_cgi ? "all_proxy" : "http_proxy";
    config->proxy =
        first_variable(config, endpoint->is_secure ? "https_proxy" : plain, "all_proxy");
    config->no_proxy = first_variable(config, "no_proxy", "no_proxy");
}

static void consider_endpoint(sb_config *config) {
    enum { PARCA_PORT = 7070 };
    sb_url endpoint;
    sb_url_parse(sb_slice_of(config->endpoint), &endpoint);
    load_proxy(config, &endpoint);
    if (config->protocol == SB_PROTOCOL_OTLP_GRPC && endpoint.port == PARCA_PORT)
        sb_log(SB_LOG_WARN, "port 7070 is usually Parca's. " SB_PARCA_MISNAMES);
}

static bool is_given(const bool given[SB_OPTION_COUNT], const char *name) {
    return given[sb_option_find(sb_slice_of(name)) - sb_options];
}

static const char *consequence_for(const sb_option *option) {
    if (option->flags & SB_OPTION_GUARDS_LISTEN) return "not listening";
    return option->flags & SB_OPTION_GUARDS_PUSH ? SB_PUSH_IS_OFF : SB_DEFAULT_IS_USED;
}

stackbeat_status sb_config_load(sb_config *config) {
    *config = (sb_config){0};
    bool given[SB_OPTION_COUNT] = {false};
    unsigned spoilt = 0; /* the flags of the options that have bad values */
    sb_mutex_lock(&lock);
    for (size_t i = 0; i < SB_OPTION_COUNT; i++) {
        const sb_option *option = &sb_options[i];
        const sb_slice value =
            overrides[i] ? sb_slice_of(overrides[i]) : sb_setting(SB_OPTION_PREFIX, option->name);
        if (option->fallback) sb_value_parse(option, sb_slice_of(option->fallback), 1, config);
        if (value.length > 0) {
            given[i] = apply_own(option, value, consequence_for(option), config);
            if (!given[i]) spoilt |= option->flags;
            if (given[i] && !overrides[i]) warn_of_surprises(option);
        }
        /* The level is first in the table, so that it governs the messages about the rest. */
        if (i == 0 && !config->memory.failed) sb_log_set_level((sb_log_level)config->log);
    }
    sb_mutex_unlock(&lock);
    if (is_given(given, "HZ") && !is_given(given, "BUDGET")) config->budget = 0;
    config->symbols_are_chosen = is_given(given, "SYMBOLS");
    config->exit_timeout_is_chosen = is_given(given, "EXIT_TIMEOUT");
    warn_of_unknown_variables();
    if (!sb_otel_apply(config, given) || (spoilt & SB_OPTION_GUARDS_PUSH) ||
        !credentials_agree(config))
        config->endpoint = NULL;
    if (spoilt & SB_OPTION_GUARDS_LISTEN) config->listen = NULL;
    if (config->endpoint) consider_endpoint(config);
    if (!config->service)
        config->service = sb_arena_format(&config->memory, "%s", sb_program_name());
    if (!config->memory.failed) return STACKBEAT_OK;
    sb_config_free(config);
    return out_of_memory();
}

void sb_config_free(sb_config *config) {
    sb_arena_free(&config->memory);
    *config = (sb_config){0};
}
