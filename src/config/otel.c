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

/* A port that speaks gRPC will not understand us, but many servers take both, so we still try. */
static void check_protocol(void) {
    char variable[VARIABLE_SIZE];
    const sb_slice value = exporter_setting("PROTOCOL", variable);
    if (value.length > 0 && !sb_slice_is(value, "http/protobuf"))
        sb_log(SB_LOG_WARN,
               "%s=\"%.*s\" is not supported; profiles are sent as http/protobuf, which a "
               "Collector takes on port 4318",
               variable, (int)SB_MIN(value.length, 80), value.start);
}

static bool apply_endpoint(sb_config *config) {
    char variable[VARIABLE_SIZE];
    sb_slice value = exporter_setting("ENDPOINT", variable);
    config->endpoint_is_complete = sb_otel_names_destination();
    /* With only an output set, the specification's default would push where nobody asked. */
    if (value.length == 0 && config->output) return true;
    if (value.length == 0) value = sb_slice_of("http://localhost:4318");
    return sb_apply_setting(sb_option_find(sb_slice_of("ENDPOINT")), variable, value, 1,
                            SB_PUSH_IS_OFF, config);
}

static bool apply_exporter(sb_config *config, const bool given[SB_OPTION_COUNT]) {
    if (sdk_is_disabled() || (!config->endpoint && !apply_endpoint(config))) return false;
    check_protocol();
    bool may_push = true;
    for (size_t i = 0; i < SB_OPTION_COUNT; i++) {
        sb_option option = sb_options[i];
        if (!option.otel_name || given[i]) continue;
        char variable[VARIABLE_SIZE];
        const sb_slice value = exporter_setting(option.otel_name, variable);
        const bool guards = option.flags & SB_OPTION_GUARDS_PUSH;
        if (option.type == SB_OPTION_DURATION) option.accepted = "milliseconds, or 0 for no limit";
        if (value.length > 0 &&
            !sb_apply_setting(&option, variable, value, SB_MILLISECOND,
                              guards ? SB_PUSH_IS_OFF : SB_DEFAULT_IS_USED, config))
            may_push = may_push && !guards;
    }
    return may_push;
}

static void apply_resource(sb_config *config, bool is_otlp) {
    sb_pairs attributes = {0};
    if (!sb_value_parse_pairs(sb_setting("OTEL_", "RESOURCE_ATTRIBUTES"), true, &config->memory,
                              &attributes))
        sb_log(SB_LOG_WARN, "OTEL_RESOURCE_ATTRIBUTES is not valid: expected percent-encoded "
                            "key=value pairs separated by commas; " SB_DEFAULT_IS_USED);
    const sb_slice service = sb_setting("OTEL_", "SERVICE_NAME");
    if (!config->service && service.length > 0)
        config->service = sb_arena_text(&config->memory, service.start, service.length);
    if (!config->service) config->service = sb_pairs_get(&config->labels, "service_name");
    if (!config->service) config->service = sb_pairs_get(&config->labels, "service.name");
    if (!config->service) config->service = sb_pairs_get(&attributes, "service.name");
    for (size_t i = 0; is_otlp && i < attributes.count; i++)
        sb_pairs_add(&config->labels, &config->memory, attributes.items[i].key,
                     attributes.items[i].value);
}

bool sb_otel_apply(sb_config *config, const bool given[SB_OPTION_COUNT]) {
    const bool protocol_given = given[sb_option_find(sb_slice_of("PROTOCOL")) - sb_options];
    if (!config->endpoint && !protocol_given && sb_otel_names_destination())
        config->protocol = SB_PROTOCOL_OTLP;
    const bool pushes_otlp = config->protocol == SB_PROTOCOL_OTLP;
    apply_resource(config, pushes_otlp || config->format == SB_FORMAT_OTLP);
    return !pushes_otlp || apply_exporter(config, given);
}
