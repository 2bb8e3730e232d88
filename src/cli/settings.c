#include "cli/settings.h"

#include "cli/commands.h"
#include "cli/system.h"
#include "cli/terminal.h"
#include "config/sources.h"
#include "export/output_name.h"
#include "os/process.h"

#include <string.h>

#define NAME_SIZE 48

static void name_flag(const sb_option *option, char out[NAME_SIZE]) {
    sb_format(out, NAME_SIZE, "--%s", option->name);
    for (char *at = out; *at; at++) *at = (char)(*at == '_' ? '-' : sb_lower(*at));
}

bool sb_settings_export(const char *name, const char *value) {
    /* Outside quotes, the library would take a # for the start of a comment. */
    const char *quote = !strchr(value, '#') ? "" : strchr(value, '"') ? "'" : "\"";
    if (quote[0] && strchr(value, quote[0])) {
        sb_say("error: " SB_OPTION_PREFIX "%s cannot hold a # and both kinds of quote", name);
        return false;
    }
    sb_arena memory = {0};
    const char *variable = sb_arena_format(&memory, SB_OPTION_PREFIX "%s", name);
    const char *quoted = sb_arena_format(&memory, "%s%s%s", quote, value, quote);
    const bool is_set = !memory.failed && sb_environment_set(variable, quoted);
    sb_arena_free(&memory);
    return is_set || sb_say_out_of_memory();
}

static const sb_option *find_option(const sb_arguments *arguments) {
    if (sb_flag_is(arguments, 'o', "output")) return sb_option_find(sb_slice_of("OUTPUT"));
    sb_slice name = arguments->flag;
    const bool is_long = sb_slice_skip(&name, "--");
    const sb_option *option = is_long ? sb_option_find(name) : NULL;
    if (option) return option;
    const sb_option *nearest = is_long ? sb_option_nearest(name) : NULL;
    char guess[NAME_SIZE];
    if (nearest) name_flag(nearest, guess);
    sb_flag_refuse(arguments, nearest ? guess : NULL);
    return NULL;
}

static bool is_list(const sb_option *option) {
    return option->type == SB_OPTION_LABELS || option->type == SB_OPTION_HEADERS ||
           option->type == SB_OPTION_CHOICES;
}

static bool apply(const sb_option *option, sb_slice value, sb_config *trial) {
    static bool was_given[SB_OPTION_COUNT];
    char flag[NAME_SIZE];
    name_flag(option, flag);
    if (value.length > 0 && !sb_apply_setting(option, flag, value, SB_SECOND, "stopping", trial))
        return false;
    /* A list grows when its flag is repeated. */
    const bool extends = is_list(option) && was_given[option - sb_options];
    was_given[option - sb_options] = true;
    const sb_slice earlier = extends ? sb_setting(SB_OPTION_PREFIX, option->name) : sb_slice_of("");
    const char *text =
        sb_arena_format(&trial->memory, "%.*s%s%.*s", (int)earlier.length, earlier.start,
                        extends ? "," : "", (int)value.length, value.start);
    /* A path must mean the same to a child in another directory. */
    if (option->type == SB_OPTION_PATH && value.length > 0)
        memcpy((void *)&text, (const char *)trial + option->offset, sizeof text);
    return text ? sb_settings_export(option->name, text) : sb_say_out_of_memory();
}

bool sb_settings_take_flag(sb_arguments *arguments) {
    const sb_option *option = find_option(arguments);
    const char *value = option ? sb_flag_value(arguments) : NULL;
    if (!value) return false;
    sb_config trial = {0};
    const bool is_applied = apply(option, sb_value_clean(sb_slice_of(value)), &trial);
    sb_config_free(&trial);
    return is_applied;
}

bool sb_output_is_writable(const char *path) {
    char directory[SB_PATH_MAX];
    sb_output_directory(path, 0, directory);
    const int error = sb_directory_try_writing(directory[0] ? directory : ".");
    if (error != 0) sb_say("error: cannot write %s: %s", path, sb_error_text(error));
    return error == 0;
}

static const char *placeholder(const sb_option *option) {
    switch (option->type) {
    case SB_OPTION_PATH:
    case SB_OPTION_OUTPUT: return "PATH";
    case SB_OPTION_URL: return "URL";
    case SB_OPTION_LISTEN: return "ADDRESS";
    case SB_OPTION_CHOICE: return "WORD";
    case SB_OPTION_CHOICES: return "WORD,...";
    case SB_OPTION_RATE: return "NUMBER";
    case SB_OPTION_DURATION: return "TIME";
    case SB_OPTION_SIZE: return "SIZE";
    case SB_OPTION_SHARE: return "PERCENT";
    case SB_OPTION_SIGNAL: return "NAME";
    case SB_OPTION_LABELS:
    case SB_OPTION_HEADERS: return "KEY=VALUE,...";
    default: return "TEXT";
    }
}

int sb_settings_print_help(const char *introduction) {
    fputs(introduction, stdout);
    puts("\nSettings. Each overrides its variable, as --heap-rate does STACKBEAT_HEAP_RATE:");
    for (size_t i = 0; i < SB_OPTION_COUNT; i++) {
        const sb_option *option = &sb_options[i];
        char flag[NAME_SIZE];
        name_flag(option, flag);
        const int width = printf("  %s %s", flag, placeholder(option));
        printf("%*s%s", 30 - width, "", option->summary);
        if (option->type == SB_OPTION_CHOICE || option->type == SB_OPTION_CHOICES)
            printf(": %s", option->accepted);
        if (option->fallback) printf(" [%s]", option->fallback);
        putchar('\n');
    }
    puts("\nOther users can see a command line. Give secrets in files or in the environment.");
    return SB_EXIT_OK;
}
