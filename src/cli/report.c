#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/read/debuginfod.h"
#include "cli/read/merge.h"
#include "cli/system.h"
#include "cli/terminal.h"
#include "cli/view/save.h"
#include "config/paths.h"
#include "os/file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: stackbeat report [OPTION]... PROFILE...\n"
    "Merges profiles, in pprof or OTLP, journals, or directories of them, and shows the result.\n"
    "A PROFILE of -, or none, is standard input.\n"
    "\n"
    "  -o, --output FILE   Instead of standard output; .html and .folded choose the view\n"
    "  --top               A table of the hottest functions; the default\n"
    "  --html              A flame graph page that works offline\n"
    "  --folded            A line for each stack, for other flame graph tools\n"
    "  --stalls            The longest stalls of a stall profile\n"
    "  --firefox           A timeline of each thread, for profiler.firefox.com\n"
    "  --from TIME         Only from then on: 2.5s after the start, -10s before the end, or "
    "14:03:07\n"
    "  --to TIME           Only until then\n"
    "  --type NAME         The sample type, such as cpu, wall, inuse_space or delay\n"
    "  --label KEY=VALUE   Only the samples with this label; may be repeated\n"
    "  --pid NUMBER        Only this process\n"
    "  --limit NUMBER      Rows in the table, or 0 for all [20]\n"
    "  --lines             Tells a function's lines apart\n"
    "  --debug-dirs DIRS   Names stripped code from the debug files there; colons separate them\n"
    "  --debuginfod        Asks the servers in DEBUGINFOD_URLS for those files too\n"
    "\n"
    "Examples:\n"
    "  stackbeat report cpu.pb.gz\n"
    "  stackbeat report -o flame.html profiles/\n"
    "  stackbeat report --type wall --label state=waiting profiles/\n"
    "  stackbeat report --from 14:03:07 --to 14:03:08 profiles/\n"
    "  stackbeat report --debug-dirs build/ cpu.pb.gz\n";

typedef struct label {
    const char *key;
    const char *value;
} label;

typedef struct request {
    sb_files files;
    sb_merge merge;
    sb_buffer labels;
    const char *output;
    const char *type;
    sb_view view;
    sb_namer namer;
    bool wants_help;
} request;

static bool take_label(request *self, const char *text) {
    const char *equals = strchr(text, '=');
    if (!equals) {
        sb_say("error: --label=\"%s\" is not valid: expected KEY=VALUE", text);
        return false;
    }
    const label wanted = {sb_arena_text(&self->files.memory, text, (size_t)(equals - text)),
                          equals + 1};
    return (wanted.key && sb_buffer_append(&self->labels, &wanted, sizeof wanted)) ||
           sb_say_out_of_memory();
}

static bool take_number(sb_arguments *arguments, int64_t least, int64_t *out) {
    const char *text = sb_flag_value(arguments);
    if (!text) return false;
    char *end = NULL;
    *out = strtoll(text, &end, 10);
    const bool is_valid = sb_is_digit(text[0]) && !*end && *out >= least;
    if (!is_valid)
        sb_say("error: %.*s=\"%s\" is not valid: expected a whole number from %" PRId64,
               (int)arguments->flag.length, arguments->flag.start, text, least);
    return is_valid;
}

static bool take_time(sb_arguments *arguments, sb_time *out) {
    const char *text = sb_flag_value(arguments);
    const bool is_valid = text && sb_time_parse(text, out);
    if (text && !is_valid)
        sb_say("error: %.*s=\"%s\" is not valid: expected " SB_TIMES_ACCEPTED,
               (int)arguments->flag.length, arguments->flag.start, text);
    return is_valid;
}

static bool take_directories(request *self, const char *text) {
    const char *list = sb_path_list_parse(text, &self->files.memory);
    if (!list) return sb_say_out_of_memory();
    for (sb_slice rest = sb_slice_of(list); rest.length > 0;) {
        const sb_slice part = sb_slice_split(&rest, ':');
        char path[SB_PATH_MAX];
        sb_format(path, sizeof path, "%.*s", (int)part.length, part.start);
        if (path[0] && sb_path_kind_of(path) == SB_PATH_MISSING)
            sb_say("warning: --debug-dirs names %s, which does not exist", path);
    }
    const char *earlier = self->namer.directories;
    self->namer.directories =
        earlier ? sb_arena_format(&self->files.memory, "%s:%s", earlier, list) : list;
    self->merge.naming.namer = &self->namer;
    return true;
}

static bool take_flag(request *self, sb_arguments *arguments) {
    const char *value = NULL;
    if (sb_flag_is(arguments, 'o', "output")) return (self->output = sb_flag_value(arguments));
    if (sb_flag_is(arguments, 0, "type")) return (self->type = sb_flag_value(arguments));
    if (sb_flag_is(arguments, 0, "label"))
        return (value = sb_flag_value(arguments)) && take_label(self, value);
    if (sb_flag_is(arguments, 0, "limit")) return take_number(arguments, 0, &self->view.limit);
    if (sb_flag_is(arguments, 0, "pid")) return take_number(arguments, 1, &self->merge.only_pid);
    if (sb_flag_is(arguments, 0, "from")) return take_time(arguments, &self->merge.from);
    if (sb_flag_is(arguments, 0, "to")) return take_time(arguments, &self->merge.to);
    if (sb_namer_problem() &&
        (sb_flag_is(arguments, 0, "debug-dirs") || sb_flag_is(arguments, 0, "debuginfod"))) {
        sb_say("error: cannot name stripped code here: %s", sb_namer_problem());
        return false;
    }
    if (sb_flag_is(arguments, 0, "debug-dirs"))
        return (value = sb_flag_value(arguments)) && take_directories(self, value);
    if (sb_switch_is(arguments, 'h', "help")) {
        self->wants_help = true;
    } else if (sb_switch_is(arguments, 0, "debuginfod")) {
        self->namer.fetch = sb_debuginfod_fetch;
        self->merge.naming.namer = &self->namer;
    } else if (sb_switch_is(arguments, 0, "lines")) {
        self->merge.naming.shows_lines = true;
    } else if (sb_switch_is(arguments, 0, "top")) {
        self->view.kind = SB_VIEW_TOP;
    } else if (sb_switch_is(arguments, 0, "stalls")) {
        self->view.kind = SB_VIEW_STALLS;
    } else if (sb_switch_is(arguments, 0, "firefox")) {
        self->view.kind = SB_VIEW_FIREFOX;
    } else if (sb_switch_is(arguments, 0, "html")) {
        self->view.kind = SB_VIEW_PAGE;
    } else if (sb_switch_is(arguments, 0, "folded")) {
        self->view.kind = SB_VIEW_FOLDED;
    } else {
        sb_flag_refuse(arguments, NULL);
        return false;
    }
    return true;
}

/* "report -o *.pb.gz" is an easy slip, and must not cost a profile. */
static bool spares_profiles(const char *output) {
    const bool is_profile =
        output && (sb_ends_with(output, ".pb.gz") || sb_file_is_profile(output));
    if (is_profile) sb_say("error: the report would take the place of a profile, %s", output);
    return !is_profile;
}

static int parse(request *self, char **rest) {
    for (sb_arguments arguments = {.rest = rest}; arguments.rest[0] && !self->wants_help;) {
        if (sb_arguments_next_flag(&arguments)) {
            if (!take_flag(self, &arguments)) return SB_EXIT_USAGE;
        } else if (arguments.rest[0]) {
            const char *name = sb_base_name(arguments.rest[0]);
            if (!self->view.title) self->view.title = name[0] ? name : arguments.rest[0];
            if (!sb_files_add_operand(&self->files, *arguments.rest++)) return SB_EXIT_FAILED;
        }
    }
    if (self->wants_help) return SB_EXIT_OK;
    if (!self->view.title && sb_input_has_data()) {
        self->view.title = "standard input";
        sb_files_add(&self->files, "", SB_STANDARD_INPUT);
    }
    if (!self->view.title) sb_say("error: no profile was named; see \"stackbeat report --help\"");
    if (self->output && strcmp(self->output, "-") == 0) self->output = NULL;
    if (self->output) self->output = sb_path_list_parse(self->output, &self->files.memory);
    if (!self->view.kind && self->output) self->view.kind = sb_view_kind_of(self->output);
    if (!self->view.kind) self->view.kind = SB_VIEW_TOP;
    self->merge.keeps_marks =
        self->view.kind == SB_VIEW_STALLS || self->view.kind == SB_VIEW_FIREFOX;
    if (self->view.kind == SB_VIEW_STALLS) self->type = "stall";
    return self->view.title && spares_profiles(self->output) && sb_view_suits_name(self->output)
               ? SB_EXIT_OK
               : SB_EXIT_USAGE;
}

static bool apply_labels(const request *self, sb_stacks *stacks) {
    for (size_t i = 0; i < SB_ITEM_COUNT(&self->labels, label); i++) {
        const label *wanted = &SB_ITEMS(&self->labels, label)[i];
        const uint32_t kept = sb_stacks_keep_labelled(stacks, wanted->key, wanted->value);
        if (kept == SB_NONE) return sb_say_out_of_memory();
        if (kept > 0) continue;
        sb_say("error: no sample has the label %s=%s%s", wanted->key, wanted->value,
               i > 0 ? " as well" : "");
        return false;
    }
    return true;
}

static bool choose_type(request *self, const sb_stacks *stacks) {
    self->view.type =
        self->type ? sb_stacks_find_type(stacks, self->type) : sb_stacks_main_type(stacks);
    if (self->view.type != SB_NONE) return true;
    if (stacks->types.count == 0) {
        if (self->merge.only_pid)
            sb_say("error: no profile is of the process %" PRId64, self->merge.only_pid);
        else
            sb_say("error: none of the files is a profile");
        return false;
    }
    char known[512] = "";
    for (uint32_t id = 0; id < stacks->types.count; id++)
        sb_format(known + strlen(known), sizeof known - strlen(known), "%s%s", id > 0 ? ", " : "",
                  sb_stacks_type_name(stacks, id));
    sb_say("error: there is no sample type \"%s\"; these profiles have %s%s",
           self->type ? self->type : "", known,
           self->view.kind == SB_VIEW_STALLS ? ". STACKBEAT_PROFILES=stall makes one" : "");
    return false;
}

/* Only the wall profile has the threads' states. */
static bool choose_timed_type(request *self, const sb_stacks *stacks) {
    if (self->view.kind != SB_VIEW_FIREFOX) return true;
    const uint32_t wall = self->type ? SB_NONE : sb_stacks_find_type(stacks, "wall");
    if (wall != SB_NONE) self->view.type = wall;
    const char *name = sb_stacks_type_name(stacks, self->view.type);
    int64_t untimed = sb_stacks_sum_of(stacks, self->view.type).gross;
    const int64_t whole = untimed;
    for (size_t i = 0; i < SB_ITEM_COUNT(&stacks->marks, sb_stacks_mark); i++) {
        const sb_stacks_mark *mark = &SB_ITEMS(&stacks->marks, sb_stacks_mark)[i];
        if (mark->sample.type == self->view.type && sb_stacks_has_mark(stacks, mark))
            untimed -= mark->value;
    }
    const bool has_times = untimed < whole;
    if (untimed > 0 || !has_times)
        sb_say("%s samples of %s have no times%s; %s", has_times ? "warning: some" : "error: the",
               name, has_times ? ", and are left out" : "",
               sb_type_is_state(name) ? "--type can choose another, such as alloc_space"
                                      : "STACKBEAT_TIMELINE=on keeps them");
    return has_times;
}

int sb_command_report(char **arguments) {
    request self = {.view.limit = 20};
    sb_stacks stacks = {0};
    int status = parse(&self, arguments);
    if (self.wants_help) {
        fputs(help, stdout);
    } else if (status == SB_EXIT_OK) {
        const bool is_done = (!self.namer.fetch || sb_debuginfod_open()) &&
                             sb_files_merge(&self.files, &self.merge, &stacks) &&
                             apply_labels(&self, &stacks) && choose_type(&self, &stacks) &&
                             choose_timed_type(&self, &stacks) &&
                             sb_view_save(&self.view, &stacks, self.output);
        if (is_done)
            sb_merge_say_caveat(&self.merge, &stacks,
                                self.view.kind == SB_VIEW_PAGE ? SB_NONE : self.view.type);
        status = is_done ? SB_EXIT_OK : SB_EXIT_FAILED;
    }
    sb_debuginfod_close();
    sb_namer_free(&self.namer);
    sb_stacks_free(&stacks);
    sb_buffer_free(&self.labels);
    sb_files_free(&self.files);
    return status;
}
