#include "cli/check/parts.h"
#include "cli/commands.h"
#include "cli/settings.h"
#include "cli/system.h"
#include "cli/terminal.h"
#include "config/show.h"
#include "export/output_name.h"
#include "host/hooks/hooks.h"
#include "os/process.h"

#include <string.h>

#define TEST_SERVICE "stackbeat-check"

static const char help[] =
    "Usage: stackbeat check [OPTION]...\n"
    "Shows the settings in force, with secrets hidden, and what this machine allows. Then tries\n"
    "the destinations: a backend gets a profile of one sample. Fails if something needs mending.\n"
    "\n"
    "Examples:\n"
    "  stackbeat check\n"
    "  stackbeat check --endpoint http://localhost:4318 --protocol otlp\n";

static bool can_sample;

static void tell(const char *feature, const char *problem) {
    char text[SB_PATH_MAX];
    sb_format(text, sizeof text, "%s%s", problem ? "no: " : "yes", problem ? problem : "");
    sb_print_row(feature, text);
    can_sample = can_sample || (!problem && strstr(feature, "engine"));
}

static void print_setting(void *unused, const char *name, const char *value) {
    (void)unused;
    sb_print_row(name, value);
}

static bool check_machine(void) {
    puts("\nThis machine");
    sb_machine_probe(tell);
    for (int with_hooks = 0; with_hooks <= (sb_hooks_can_exist() ? 1 : 0); with_hooks++) {
        char path[SB_PATH_MAX];
        const char *name = with_hooks ? "library for heap and lock" : "library";
        if (sb_preload_find(with_hooks, path))
            sb_print_row(name, path);
        else
            tell(name, path);
    }
    return can_sample;
}

static bool check_directory(const char *name, const char *directory) {
    if (!directory || !directory[0]) return true;
    const int error = sb_directory_try_writing(directory);
    char text[2 * SB_PATH_MAX];
    sb_format(text, sizeof text, "FAILED: cannot write in %s: %s", directory, sb_error_text(error));
    sb_print_row(name, error == 0 ? "ok" : text);
    return error == 0;
}

static bool check_destinations(const sb_config *config) {
    puts("\nDestinations");
    if (!sb_config_exports(config) && !config->listen)
        sb_print_row(
            "none",
            "nothing is profiled without STACKBEAT_OUTPUT, STACKBEAT_ENDPOINT or STACKBEAT_LISTEN");
    if (config->listen)
        sb_print_row("listen", "not tried; \"stackbeat status\" asks a running process");
    char directory[SB_PATH_MAX];
    sb_output_directory(config->output ? config->output : "", 0, directory);
    const bool has_output = check_directory("output", directory);
    const bool has_spool = check_directory("spool", config->spool);
    const bool has_journal = check_directory("journal", config->journal);
    return (!config->endpoint || sb_check_push(config)) && has_output && has_spool && has_journal;
}

int sb_command_check(char **arguments) {
    sb_arguments parser = {.rest = arguments};
    while (sb_arguments_next_flag(&parser)) {
        if (sb_switch_is(&parser, 'h', "help")) return sb_settings_print_help(help);
        if (!sb_settings_take_flag(&parser)) return SB_EXIT_USAGE;
    }
    if (parser.rest[0]) {
        sb_say("error: check takes only options; see \"stackbeat check --help\"");
        return SB_EXIT_USAGE;
    }
    sb_config config;
    if (sb_config_load(&config) != STACKBEAT_OK) return SB_EXIT_FAILED;
    /* A real program's name would stand here. */
    if (strcmp(config.service, sb_program_name()) == 0) config.service = TEST_SERVICE;
    setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
    printf("stackbeat %s\n\nSettings\n", stackbeat_version());
    sb_config_show(&config, print_setting, NULL);
    const bool are_valid = !stackbeat_last_error()[0];
    if (!are_valid) sb_print_row("FAILED", stackbeat_last_error());
    const bool is_able = check_machine();
    const bool is_delivered = check_destinations(&config);
    sb_config_free(&config);
    return are_valid && is_able && is_delivered ? SB_EXIT_OK : SB_EXIT_FAILED;
}
