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
        {"budget", "0", REFUSED},
        {"budget", "0,5%", REFUSED},
        {"budget", "150%", REFUSED},
        {"signal", "usr2", SIGUSR2},
        {"signal", "SIGSEGV", REFUSED},
        {"signal", "9", REFUSED},
        {"signal", "RTMIN+99", REFUSED},
        {"protocol", "OTLP", SB_PROTOCOL_OTLP},
        {"profiles", "Lock, cpu", 9},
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
        {"host:4040", NULL},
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
        cr_assert_eq(sb_config_override("profiles", sb_kinds[kind].name), STACKBEAT_OK);
        cr_assert_eq(sb_config_load(&config), STACKBEAT_OK);
        cr_assert_eq(config.profiles, SB_KIND_BIT(kind));
        sb_config_free(&config);
    }
}
