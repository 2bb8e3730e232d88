#include "config/otel.h"

#include "base/log.h"
#include "config/sources.h"

#include <string.h>

#define GENERAL "OTEL_EXPORTER_OTLP_"
#define FOR_PROFILES GENERAL "PROFILES_"
#define VARIABLE_SIZE 64

/* The variable for profiles wins over the general one. Writes the name of the one used. */
static sb_slice exporter_setting(const char *name, char variable[VARIABLE_SIZE]) {
    const char *prefix = sb_setting(FOR_PROFILES, name).length > 0 ? FOR_PROFILES : GENERAL;
    sb_format(variable, VARIABLE_SIZE, "%s%s", prefix, name);
    return sb_setting(prefix, name);
}

bool sb_otel_names_destination(void) {
    return sb_setting(FOR_PROFILES, "ENDPOINT").length > 0;
}

static bool sdk_is_disabled(void) {
    const sb_slice value = sb_setting("OTEL_", "SDK_DISABLED");
    if (value.length > 0 && !sb_slice_is(value, "true") && !sb_slice_is(value, "false"))
        sb_log(SB_LOG_WARN, "OTEL_SDK_DISABLED=\"%.*s\" is taken as false: expected true or false",
               (int)SB_MIN(value.length, 80), value.start);
    if (!sb_slice_is(value, "true")) return false;
    sb_log(SB_LOG_INFO, "OTEL_SDK_DISABLED is true; " SB_PUSH_IS_OFF);
    return true;
}

static bool asks_for_grpc(void) {
    char variable[VARIABLE_SIZE];
    return sb_slice_is(exporter_setting("PROTOCOL", variable), "grpc");
}

static void check_protocol(const sb_config *config) {
    char variable[VARIABLE_SIZE];
    const sb_slice value = exporter_setting("PROTOCOL", variable);
    if (config->protocol == SB_PROTOCOL_OTLP && value.length > 0 &&
        !sb_slice_is(value, "http/protobuf"))
        sb_log(SB_LOG_WARN,
               "%s=\"%.*s\" is not followed for this endpoint; profiles are sent as http/protobuf, "
               "and STACKBEAT_PROTOCOL=otlp-grpc would use gRPC",
               variable, (int)SB_MIN(value.length, 80), value.start);
}

static bool apply_endpoint(sb_config *config) {
    enum { HTTP_PORT = 4318 };
    char variable[VARIABLE_SIZE];
    sb_slice value = exporter_setting("ENDPOINT", variable);
    /* With only an output set, the specification's default would push where nobody asked. */
    if (value.length == 0 && config->output) return true;
    sb_url url;
    const bool is_url = sb_url_parse(value, &url);
    /* The variable is often set for traces alone. A path or that port shows HTTP to be meant. */
    if (is_url && asks_for_grpc() && url.path.length == 0 && url.port != HTTP_PORT)
        config->protocol = SB_PROTOCOL_OTLP_GRPC;
    const bool is_grpc = config->protocol == SB_PROTOCOL_OTLP_GRPC;
    config->endpoint_is_complete = !is_grpc && sb_otel_names_destination();
    if (value.length == 0)
        value = sb_slice_of(is_grpc ? "http://localhost:4317" : "http://localhost:4318");
    if (is_url && is_grpc && !url.has_scheme) {
        char unused[VARIABLE_SIZE];
        const bool is_plain = sb_slice_is(exporter_setting("INSECURE", unused), "true");
        value =
            sb_slice_of(sb_arena_format(&config->memory, "%s://%.*s", is_plain ? "http" : "https",
                                        (int)value.length, value.start));
    }
    return sb_apply_setting(sb_option_find(sb_slice_of("ENDPOINT")), variable, value, 1,
                            SB_PUSH_IS_OFF, config);
}

typedef enum owner { UNKNOWN, ANOTHER_HOST, OUR_HOST } owner;

/* Whom the general variables are for: often a tracing vendor. */
static owner general_owner(const sb_url *endpoint) {
    static const char *const names[] = {"ENDPOINT", "TRACES_ENDPOINT", "METRICS_ENDPOINT",
                                        "LOGS_ENDPOINT"};
    owner found = UNKNOWN;
    for (size_t i = 0; i < SB_COUNT_OF(names); i++) {
        const sb_slice value = sb_setting(GENERAL, names[i]);
        sb_url url;
        if (value.length == 0) continue;
        if (sb_url_parse(value, &url) && sb_slices_match(url.host, endpoint->host)) return OUR_HOST;
        found = ANOTHER_HOST;
        if (i == 0) break;
    }
    return found;
}

static void remove_header(sb_config *config, const char *name) {
    sb_pairs *headers = &config->headers;
    size_t kept = 0;
    for (size_t i = 0; i < headers->count; i++)
        if (!sb_slice_is(sb_slice_of(headers->items[i].key), name))
            headers->items[kept++] = headers->items[i];
    headers->count = kept;
}

static bool apply_twin(sb_option option, const char *variable, sb_slice value, sb_config *config) {
    const bool guards = option.flags & SB_OPTION_GUARDS_PUSH;
    if (option.type == SB_OPTION_DURATION) option.accepted = "milliseconds, or 0 for no limit";
    sb_setting_warn_of_surprises(&option, variable);
    return sb_apply_setting(&option, variable, value, SB_MILLISECOND,
                            guards ? SB_PUSH_IS_OFF : SB_DEFAULT_IS_USED, config) ||
           !guards;
}

static bool apply_twins(sb_config *config, const bool given[SB_OPTION_COUNT]) {
    sb_url endpoint;
    sb_url_parse(sb_slice_of(config->endpoint), &endpoint);
    const owner meant = general_owner(&endpoint);
    const bool authorizes =
        config->user || config->token || config->token_file || endpoint.has_user;
    const bool has_credential = authorizes || config->client_certificate;
    bool may_push = true;
    for (size_t i = 0; i < SB_OPTION_COUNT; i++) {
        const sb_option *option = &sb_options[i];
        char variable[VARIABLE_SIZE];
        const sb_slice value = option->otel_name && !given[i]
                                   ? exporter_setting(option->otel_name, variable)
                                   : sb_slice_of("");
        if (value.length == 0) continue;
        const bool is_headers = option->type == SB_OPTION_HEADERS;
        const bool is_general_secret =
            (option->flags & SB_OPTION_GUARDS_PUSH) && !strstr(variable, FOR_PROFILES);
        if (is_general_secret &&
            (meant == ANOTHER_HOST || (has_credential && (is_headers || meant == UNKNOWN)))) {
            config->withheld = sb_arena_format(
                &config->memory, "%s is not used, since %s; " FOR_PROFILES "%s would be", variable,
                meant == ANOTHER_HOST ? "it is for another host" : "we have our own credentials",
                option->otel_name);
            if (config->withheld) sb_log(SB_LOG_INFO, "%s", config->withheld);
            continue;
        }
        may_push = apply_twin(*option, variable, value, config) && may_push;
        if (is_headers && authorizes) remove_header(config, "Authorization");
        if (is_headers && config->tenant) remove_header(config, "X-Scope-OrgID");
    }
    return may_push;
}

static bool apply_exporter(sb_config *config, const bool given[SB_OPTION_COUNT]) {
    if (sdk_is_disabled() || (!config->endpoint && !apply_endpoint(config))) return false;
    if (!config->endpoint) return true;
    check_protocol(config);
    return apply_twins(config, given);
}

static void name_service(sb_config *config, const sb_pairs *pairs, const char *key) {
    const char *name = sb_pairs_get(pairs, key);
    if (!config->service && name && name[0]) config->service = name;
}

static void apply_resource(sb_config *config, bool is_otlp) {
    sb_pairs attributes = {0};
    if (!sb_value_parse_pairs(sb_setting("OTEL_", "RESOURCE_ATTRIBUTES"), SB_AS_ATTRIBUTES,
                              &config->memory, &attributes))
        sb_log(SB_LOG_WARN, "OTEL_RESOURCE_ATTRIBUTES is not valid: expected percent-encoded "
                            "key=value pairs separated by commas; " SB_DEFAULT_IS_USED);
    const sb_slice service = sb_setting("OTEL_", "SERVICE_NAME");
    if (!config->service && service.length > 0)
        config->service = sb_arena_text(&config->memory, service.start, service.length);
    name_service(config, &config->labels, "service_name");
    name_service(config, &config->labels, "service.name");
    name_service(config, &attributes, "service.name");
    for (size_t i = 0; is_otlp && i < attributes.count; i++)
        sb_pairs_add(&config->labels, &config->memory, attributes.items[i].key,
                     attributes.items[i].value);
}

bool sb_otel_apply(sb_config *config, const bool given[SB_OPTION_COUNT]) {
    const bool protocol_given = given[sb_option_find(sb_slice_of("PROTOCOL")) - sb_options];
    if (!config->endpoint && !protocol_given && sb_otel_names_destination())
        config->protocol = SB_PROTOCOL_OTLP;
    const bool pushes_otlp = sb_config_speaks_otlp(config);
    apply_resource(config, pushes_otlp || config->format == SB_FORMAT_OTLP);
    return !pushes_otlp || apply_exporter(config, given);
}
