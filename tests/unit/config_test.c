#include "config/values.h"
#include "profile/kind.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REFUSED INT64_MIN

static int64_t number(const char *name, const char *text) {
    const sb_option *option = sb_option_find(sb_slice_of(name));
    sb_config config = {0};
    const bool valid =
        sb_value_parse(option, sb_value_clean(sb_slice_of(text)), SB_SECOND, &config);
    const int64_t value = *(int64_t *)((char *)&config + option->offset);
    sb_config_free(&config);
    return valid ? value : REFUSED;
}

Test(config, numbers_as_people_type_them) {
    static const struct {
        const char *name, *text;
        int64_t expected;
    } cases[] = {
        {"hz", "99", 99},
        {"hz", " \"99Hz\"\r", 99},
        {"hz", "1.5 kHz", 1500},
        {"hz", "\xC2\xA0+99.0\xC2\xA0", 99},
        {"hz", "0", REFUSED},
        {"hz", "-99", REFUSED},
        {"hz", "99.5", REFUSED},
        {"hz", "9 9", REFUSED},
        {"hz", "99999999999999999999999", REFUSED},
        {"interval", "10", 10 * SB_SECOND},
        {"interval", "0.5", 500 * SB_MILLISECOND},
        {"interval", "'500 MS'", 500 * SB_MILLISECOND},
        {"interval", "1m30s", 90 * SB_SECOND},
        {"interval", "1m30", REFUSED},
        {"interval", "1,5s", REFUSED},
        {"interval", "1ms", REFUSED},
        {"STACKBEAT_QUEUE_LIMIT", "2MiB", 2 << 20},
        {"queue-limit", "4096", 4096},
        {"budget", "0.5%", 5000},
        {"budget", "2", 20000},
        {"budget", " Off", 0},
        {"budget", "0", 0},
        {"budget", "False", 0},
        {"flush_on_signal", "TRUE", 1},
        {"flush_on_signal", "1", 1},
        {"flush_on_signal", "yes", 1},
        {"flush_on_signal", "No", 0},
        {"flush_on_signal", "2", REFUSED},
        {"log", "false", 0},
        {"log", "true", REFUSED},
        {"compression", "off", SB_COMPRESSION_NONE},
        {"budget", "0,5%", REFUSED},
        {"budget", "150%", REFUSED},
        {"signal", "usr2", SIGUSR2},
        {"signal", "SIGSEGV", REFUSED},
        {"signal", "9", REFUSED},
        {"signal", "RTMIN+99", REFUSED},
        {"protocol", "OTLP", SB_PROTOCOL_OTLP},
        {"protocol", "otlp-grpc", SB_PROTOCOL_OTLP_GRPC},
        {"profiles", "Lock, cpu", 9},
        {"profiles", "lock cpu;wall", 11},
        {"profiles", "cpu,memory", REFUSED},
    };
    for (size_t i = 0; i < SB_COUNT_OF(cases); i++)
        cr_expect_eq(number(cases[i].name, cases[i].text), cases[i].expected, "%s=%s",
                     cases[i].name, cases[i].text);
}

Test(config, endpoints) {
    static const char *const cases[][2] = {
        {"HTTP://host:4040/", "http://host:4040/"},
        {"https://me:p@ss@[::1]:443/a?b#c", "https://me:p@ss@[::1]:443/a?b"},
        {"localhost:4040", "http://localhost:4040"},
        {"[::1]:4040/a", "http://[::1]:4040/a"},
        {"host:443", "https://host:443"},
        {"host:4040", NULL},
        {"127.evil.invalid", NULL},
        {"ftp://localhost", NULL},
        {"4040", NULL},
        {"http://", NULL},
        {"http://host:port", NULL},
        {"http://host:70000", NULL},
        {"http://a b", NULL},
    };
    for (size_t i = 0; i < SB_COUNT_OF(cases); i++) {
        sb_config config = {0};
        sb_value_parse(sb_option_find(sb_slice_of("endpoint")), sb_slice_of(cases[i][0]), 1,
                       &config);
        cr_expect_str_eq(config.endpoint ? config.endpoint : "", cases[i][1] ? cases[i][1] : "");
        sb_config_free(&config);
    }
}

static const char *shown(const sb_pairs *pairs) {
    static char text[256];
    text[0] = '\0';
    for (size_t i = pairs->count; i-- > 0;)
        sb_format(text + strlen(text), sizeof text - strlen(text), "<%s:%s>", pairs->items[i].key,
                  pairs->items[i].value);
    return text;
}

Test(config, labels) {
    static const char *const cases[][2] = {
        {"env=prod team=a", "<env:prod><team:a>"},
        {"env=prod; team=a;", "<env:prod><team:a>"},
        {"team=Data Platform,note=a; b", "<team:Data Platform><note:a; b>"},
        {"dsn=\"host=a port=1\" env=x", "<dsn:host=a port=1><env:x>"},
        {"dsn=host=a%3Bport=1", "<dsn:host=a;port=1>"},
        {"process.pid=,env=x", "<process.pid:><env:x>"},
    };
    for (size_t i = 0; i < SB_COUNT_OF(cases); i++) {
        sb_config config = {0};
        sb_value_parse(sb_option_find(sb_slice_of("labels")), sb_slice_of(cases[i][0]), 1, &config);
        cr_expect_str_eq(shown(&config.labels), cases[i][1]);
        sb_config_free(&config);
    }
}

Test(config, the_home_directory) {
    static const char *const cases[][2] = {
        {"~/spool", "/home/a/spool"},     {"~", "/home/a"},
        {"$HOME/spool", "/home/a/spool"}, {"/x${HOME}y", "/x/home/ay"},
        {"/a~/$HOMER", "/a~/$HOMER"},
    };
    const sb_option *option = sb_option_find(sb_slice_of("spool"));
    sb_config config = {0};
    setenv("HOME", "/home/a", 1);
    for (size_t i = 0; i < SB_COUNT_OF(cases); i++) {
        cr_assert(sb_value_parse(option, sb_slice_of(cases[i][0]), 1, &config));
        cr_expect_str_eq(config.spool, cases[i][1]);
    }
    unsetenv("HOME");
    cr_expect(!sb_value_parse(option, sb_slice_of("~/spool"), 1, &config));
    sb_config_free(&config);
}

/* Takes NAME=value words, with a ~ for OTEL_EXPORTER_OTLP_. */
static sb_config loaded_from(const char *variables) {
    static char text[512];
    clearenv();
    for (sb_slice rest = sb_slice_of(variables); rest.length > 0;) {
        sb_slice value = sb_slice_split(&rest, ' ');
        const char *prefix = sb_slice_skip(&value, "~") ? "OTEL_EXPORTER_OTLP_" : "";
        sb_format(text, sizeof text, "%s%.*s", prefix, (int)value.length, value.start);
        *strchr(text, '=') = '\0';
        setenv(text, text + strlen(text) + 1, 1);
    }
    sb_config config;
    cr_assert_eq(sb_config_load(&config), STACKBEAT_OK);
    return config;
}

Test(config, grpc_is_chosen_only_for_an_endpoint_that_can_be_meant_for_it) {
    static const struct {
        const char *variables, *endpoint;
        bool is_grpc;
    } cases[] = {
        {"STACKBEAT_PROTOCOL=otlp ~PROTOCOL=grpc ~ENDPOINT=http://a:4317/", "http://a:4317/", true},
        {"~PROTOCOL=grpc ~PROFILES_ENDPOINT=a:4317", "https://a:4317", true},
        {"~PROTOCOL=grpc ~PROFILES_ENDPOINT=a:4317 ~INSECURE=true", "http://a:4317", true},
        {"STACKBEAT_PROTOCOL=otlp-grpc", "http://localhost:4317", true},
        {"STACKBEAT_PROTOCOL=otlp ~PROTOCOL=grpc", "http://localhost:4318", false},
        {"STACKBEAT_PROTOCOL=otlp ~PROTOCOL=grpc ~ENDPOINT=http://a:4318", "http://a:4318", false},
        {"~PROTOCOL=grpc ~PROFILES_ENDPOINT=http://a/b", "http://a/b", false},
        {"STACKBEAT_PROTOCOL=otlp ~PROTOCOL=grpc STACKBEAT_ENDPOINT=http://a", "http://a", false},
    };
    for (size_t i = 0; i < SB_COUNT_OF(cases); i++) {
        sb_config config = loaded_from(cases[i].variables);
        cr_expect_str_eq(config.endpoint, cases[i].endpoint);
        cr_expect_eq(config.protocol, cases[i].is_grpc ? SB_PROTOCOL_OTLP_GRPC : SB_PROTOCOL_OTLP,
                     "%s", cases[i].variables);
        sb_config_free(&config);
    }
}

Test(config, general_secrets_go_only_where_they_were_meant_to) {
    static const struct {
        const char *variables, *headers;
        bool has_certificate;
    } cases[] = {
        {"~ENDPOINT=", "<key:1>", true},
        {"~ENDPOINT=https://OURS:4317", "<key:1>", true},
        {"~ENDPOINT=https://vendor", "", false},
        {"~TRACES_ENDPOINT=https://vendor/v1/traces", "", false},
        {"STACKBEAT_AUTH_TOKEN=t", "", false},
        {"STACKBEAT_AUTH_USER=u ~ENDPOINT=https://ours", "", true},
        {"~ENDPOINT=https://vendor ~PROFILES_HEADERS=own=2", "<own:2>", false},
        {"STACKBEAT_AUTH_TOKEN=t ~PROFILES_HEADERS=authorization=x,own=2", "<own:2>", false},
    };
    for (size_t i = 0; i < SB_COUNT_OF(cases); i++) {
        char variables[256];
        sb_format(variables, sizeof variables,
                  "STACKBEAT_PROTOCOL=otlp STACKBEAT_ENDPOINT=https://ours ~HEADERS=key=1 "
                  "~CLIENT_CERTIFICATE=/c %s",
                  cases[i].variables);
        sb_config config = loaded_from(variables);
        cr_expect_str_eq(shown(&config.headers), cases[i].headers, "%s", cases[i].variables);
        cr_expect_eq(config.client_certificate != NULL, cases[i].has_certificate, "%s",
                     cases[i].variables);
        sb_config_free(&config);
    }
}

Test(config, every_default_parses) {
    for (size_t i = 0; i < SB_OPTION_COUNT; i++) {
        const sb_option *option = &sb_options[i];
        sb_config config = {0};
        cr_assert_eq(sb_option_find(sb_slice_of(option->name)), option);
        cr_expect(!option->fallback ||
                  sb_value_parse(option, sb_slice_of(option->fallback), 1, &config));
        sb_config_free(&config);
    }
}

static void expect_service(const char *expected) {
    sb_config config;
    cr_assert_eq(sb_config_load(&config), STACKBEAT_OK);
    cr_expect_str_eq(config.service, expected);
    sb_config_free(&config);
}

Test(config, precedence_of_service_names) {
    expect_service(program_invocation_short_name);
    setenv("OTEL_RESOURCE_ATTRIBUTES", "service.name=attribute", 1);
    expect_service("attribute");
    setenv("OTEL_SERVICE_NAME", "otel", 1);
    expect_service("otel");
    setenv("STACKBEAT_SERVICE", "environment", 1);
    expect_service("environment");
    stackbeat_configure("service", "code");
    expect_service("code");
    stackbeat_configure("service", NULL);
    expect_service("environment");
}

Test(config, the_manual_lists_every_option_with_its_default) {
    static char manual[32 * 1024];
    FILE *file = fopen(SOURCE_DIR "/docs/configuration.md", "r");
    cr_assert(file && fread(manual, 1, sizeof manual - 1, file) > 0);
    fclose(file);
    for (size_t i = 0; i < SB_OPTION_COUNT; i++) {
        const sb_option *option = &sb_options[i];
        char row[128];
        sb_format(row, sizeof row, "| `STACKBEAT_%s` | %s%s%s", option->name,
                  option->fallback ? "`" : "", option->fallback ? option->fallback : "",
                  option->fallback ? "` |" : "");
        cr_expect(strstr(manual, row), "no row starts with %s", row);
    }
}

static int64_t budget_in_force(void) {
    sb_config config;
    cr_assert_eq(sb_config_load(&config), STACKBEAT_OK);
    const int64_t budget = config.budget;
    sb_config_free(&config);
    return budget;
}

Test(config, a_chosen_rate_is_kept_unless_a_budget_is_chosen_too) {
    cr_expect_eq(budget_in_force(), 10000);
    setenv("STACKBEAT_HZ", "99", 1);
    cr_expect_eq(budget_in_force(), 0);
    setenv("STACKBEAT_BUDGET", "1%", 1);
    cr_expect_eq(budget_in_force(), 10000);
}

Test(config, each_kind_is_chosen_by_its_name) {
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++) {
        sb_config config;
        if (kind == SB_THREADS) continue; /* only a request has it */
        cr_assert_eq(sb_config_override("profiles", sb_kinds[kind].name), STACKBEAT_OK);
        cr_assert_eq(sb_config_load(&config), STACKBEAT_OK);
        cr_assert_eq(config.profiles, SB_KIND_BIT(kind));
        sb_config_free(&config);
    }
}
