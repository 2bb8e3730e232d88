/* Reads the command line of `report`. */
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/read/debuginfod.h"
#include "cli/report/request.h"
#include "cli/shape/names.h"
#include "cli/system.h"
#include "cli/terminal.h"
#include "config/paths.h"
#include "config/values.h"
#include "os/file.h"

#include <stdlib.h>
#include <string.h>

#define USUAL_ROWS 20

typedef struct parser {
    sb_request *request;
    sb_arguments arguments;
    sb_buffer bases; /* the operands of --base */
    sb_time from, to;
    int64_t only_pid, limit;
    bool has_measure;
} parser;

static bool refuse(const parser *self, const char *value, const char *expected) {
    sb_say("error: %.*s=\"%s\" is not valid: expected %s", (int)self->arguments.flag.length,
           self->arguments.flag.start, value, expected);
    return false;
}

static bool keep(parser *self, const char **to, const char *text) {
    *to = text;
    return (text && !self->request->files.memory.failed) || sb_say_out_of_memory();
}

/* The page and other readers of the result are told of each. */
static bool note_filter(parser *self, const char *value) {
    const char **all = &self->request->view.filters;
    return keep(self, all,
                sb_arena_format(&self->request->files.memory, "%s%s%.*s %s", *all ? *all : "",
                                *all ? " " : "", (int)self->arguments.flag.length,
                                self->arguments.flag.start, value));
}

static bool add_filter(parser *self, sb_filter_kind kind, const char *value) {
    return (sb_buffer_append(&self->request->filters, &(sb_filter){kind, value},
                             sizeof(sb_filter)) ||
            sb_say_out_of_memory()) &&
           note_filter(self, value);
}

static bool take_label(parser *self, const char *value) {
    return strchr(value, '=') ? add_filter(self, SB_LABELLED, value)
                              : refuse(self, value, "KEY=VALUE");
}

static bool take_focus(parser *self, const char *value) {
    return add_filter(self, SB_FOCUS, value);
}

static bool take_ignore(parser *self, const char *value) {
    return add_filter(self, SB_IGNORE, value);
}

static bool parse_number(const char *text, int64_t *out) {
    char *end = NULL;
    *out = strtoll(text, &end, 10);
    return sb_is_digit(text[0]) && !*end;
}

static bool take_limit(parser *self, const char *value) {
    return parse_number(value, &self->limit) || refuse(self, value, "a whole number from 0");
}

static bool take_pid(parser *self, const char *value) {
    return parse_number(value, &self->only_pid) && self->only_pid > 0
               ? note_filter(self, value)
               : refuse(self, value, "a whole number from 1");
}

static bool take_from(parser *self, const char *value) {
    return sb_time_parse(value, &self->from) ? note_filter(self, value)
                                             : refuse(self, value, SB_TIMES_ACCEPTED);
}

static bool take_to(parser *self, const char *value) {
    return sb_time_parse(value, &self->to) ? note_filter(self, value)
                                           : refuse(self, value, SB_TIMES_ACCEPTED);
}

static bool take_directories(parser *self, const char *value, const char **all) {
    sb_arena *memory = &self->request->files.memory;
    const char *list = sb_path_list_parse(value, memory);
    for (sb_slice rest = sb_slice_of(list); rest.length > 0;) {
        const sb_slice part = sb_slice_split(&rest, ':');
        char path[SB_PATH_MAX];
        sb_format(path, sizeof path, "%.*s", (int)part.length, part.start);
        if (part.length > 1 && sb_path_kind_of(path) == SB_PATH_MISSING)
            sb_say("warning: %.*s names %s, which does not exist", (int)self->arguments.flag.length,
                   self->arguments.flag.start, path);
    }
    return keep(self, all, list && *all ? sb_arena_format(memory, "%s:%s", *all, list) : list);
}

static bool can_name(void) {
    if (sb_namer_problem()) sb_say("error: cannot name stripped code here: %s", sb_namer_problem());
    return !sb_namer_problem();
}

static bool take_debug_directories(parser *self, const char *value) {
    return can_name() && take_directories(self, value, &self->request->namer.directories);
}

static bool take_source_directories(parser *self, const char *value) {
    return take_directories(self, value, &self->request->view.source_directories);
}

/* A shell leaves the tilde of --output=~/x alone. */
static bool take_output(parser *self, const char *value) {
    sb_arena *memory = &self->request->files.memory;
    self->request->output = strcmp(value, "-") == 0 ? NULL : value;
    const char *home = strncmp(value, "~/", 2) == 0 ? sb_path_list_parse("~/", memory) : NULL;
    return !home ||
           keep(self, &self->request->output, sb_arena_format(memory, "%s%s", home, value + 2));
}

static bool take_type(parser *self, const char *value) {
    self->request->view.has_one_type = true;
    /* The word that has asked for a profile stands for its main type. */
    for (const sb_kind_info *kind = sb_kinds; kind < sb_kinds + SB_THREADS; kind++)
        if (strcmp(value, kind->name) == 0)
            value = kind == &sb_kinds[SB_HOLDER] ? "holder_delay"
                                                 : kind->columns[kind->column_count - 1].name;
    return keep(self, &self->request->type, value);
}

static bool take_callers(parser *self, const char *value) {
    self->request->view.kind = SB_VIEW_CALLERS;
    return keep(self, &self->request->pattern, value);
}

static bool take_source(parser *self, const char *value) {
    self->request->view.kind = SB_VIEW_SOURCE;
    return keep(self, &self->request->pattern, value);
}

static bool take_grouping(parser *self, const char *value) {
    static const struct grouping {
        const char *noun, *words;
        sb_renamer *rename;
    } groupings[] = {{"function", "function functions", NULL},
                     {"line", "line lines", sb_name_with_line},
                     {"file", "file files", sb_name_of_file},
                     {"module", "module modules library", sb_name_of_module}};
    sb_request *request = self->request;
    sb_slice word = sb_slice_trim(sb_slice_of(value));
    for (const struct grouping *at = groupings; at < groupings + SB_COUNT_OF(groupings); at++) {
        if (!sb_slice_is_among(word, at->words)) continue;
        request->grouping = at->rename;
        request->view.noun = at->noun;
        request->view.label = NULL;
        return true;
    }
    if (sb_slice_is_among(word, "thread threads")) word = sb_slice_of(SB_THREAD_NAME_LABEL);
    if (!sb_slice_skip(&word, "label:")) sb_slice_skip(&word, "label=");
    return keep(self, &request->view.label,
                sb_arena_text(&request->files.memory, word.start, word.length));
}

static bool take_sort(parser *self, const char *value) {
    const sb_slice word = sb_slice_trim(sb_slice_of(value));
    self->request->view.sorts_by_total = sb_slice_is_among(word, "total cum");
    return sb_slice_is_among(word, "total cum self flat") || refuse(self, value, "self or total");
}

static bool take_base(parser *self, const char *value) {
    return sb_buffer_append(&self->bases, (const void *)&value, sizeof value) ||
           sb_say_out_of_memory();
}

static bool take_measure(parser *self, const char *value) {
    static const char *const words[] = {
        [SB_VALUES] = "values value", [SB_SHARES] = "shares share", [SB_RATES] = "rates rate"};
    for (size_t i = 0; i < SB_COUNT_OF(words); i++) {
        self->request->view.measure = (sb_measure)i;
        if (sb_slice_is_among(sb_slice_trim(sb_slice_of(value)), words[i]))
            return self->has_measure = true;
    }
    return refuse(self, value, "values, shares or rates");
}

static bool take_gate(parser *self, const char *value) {
    const sb_option option = {
        .type = SB_OPTION_SHARE, .offset = offsetof(sb_config, budget), .largest = 100000000};
    const sb_slice text = sb_value_clean(sb_slice_of(value));
    sb_config parsed = {0};
    const bool is_valid = text.length > 0 && (sb_is_digit(text.start[0]) || text.start[0] == '.') &&
                          sb_value_parse(&option, text, 1, &parsed);
    self->request->most_growth = (double)parsed.budget / 1e6;
    sb_config_free(&parsed);
    return is_valid || refuse(self, value, "a percentage of the old total, such as 5%");
}

static bool take_switch(parser *self) {
    static const char *const views[SB_VIEW_KIND_COUNT] = {
        [SB_VIEW_TOP] = "top",       [SB_VIEW_FOLDED] = "folded",   [SB_VIEW_PAGE] = "html",
        [SB_VIEW_STALLS] = "stalls", [SB_VIEW_FIREFOX] = "firefox", [SB_VIEW_CONTENTS] = "list",
        [SB_VIEW_PPROF] = "pprof",   [SB_VIEW_MEMORY] = "memory",   [SB_VIEW_LEAKS] = "leaks"};
    sb_request *request = self->request;
    sb_arguments *arguments = &self->arguments;
    for (size_t kind = 0; kind < SB_VIEW_KIND_COUNT; kind++) {
        if (!views[kind] || !sb_switch_is(arguments, 0, views[kind])) continue;
        request->view.kind = (sb_view_kind)kind;
        return true;
    }
    if (sb_switch_is(arguments, 'h', "help")) return request->wants_help = true;
    if (sb_switch_is(arguments, 0, "json")) return request->view.is_json = true;
    if (sb_switch_is(arguments, 0, "all-frames")) return request->view.shows_all_frames = true;
    if (sb_switch_is(arguments, 0, "with-source")) return request->view.has_source = true;
    if (sb_switch_is(arguments, 0, "no-inlines") || sb_switch_is(arguments, 0, "noinlines"))
        return request->drops_inlined = true;
    if (sb_switch_is(arguments, 0, "lines")) return take_grouping(self, "line");
    if (sb_switch_is(arguments, 0, "debuginfod")) {
        request->namer.fetch = sb_debuginfod_fetch;
        return can_name();
    }
    sb_flag_refuse(arguments, NULL);
    return false;
}

static bool take_flag(parser *self) {
    static const struct flag {
        char letter;
        const char *name;
        bool (*take)(parser *self, const char *value);
    } flags[] = {{'o', "output", take_output},
                 {0, "type", take_type},
                 {0, "label", take_label},
                 {0, "focus", take_focus},
                 {0, "ignore", take_ignore},
                 {0, "pid", take_pid},
                 {0, "from", take_from},
                 {0, "to", take_to},
                 {0, "callers", take_callers},
                 {0, "source", take_source},
                 {0, "by", take_grouping},
                 {0, "sort", take_sort},
                 {0, "limit", take_limit},
                 {0, "base", take_base},
                 {0, "compare", take_measure},
                 {0, "fail-above", take_gate},
                 {0, "source-dirs", take_source_directories},
                 {0, "debug-dirs", take_debug_directories}};
    for (const struct flag *at = flags; at < flags + SB_COUNT_OF(flags); at++) {
        if (!sb_flag_is(&self->arguments, at->letter, at->name)) continue;
        const char *value = sb_flag_value(&self->arguments);
        return value && at->take(self, value);
    }
    return take_switch(self);
}

static bool ends_like_an_input(const sb_files *files, const char *path) {
    const sb_slice ending = sb_slice_of(strrchr(sb_base_name(path), '.'));
    for (size_t i = 0; i < sb_files_count(files); i++) {
        const char *other = strrchr(sb_base_name(sb_files_path(files, i)), '.');
        if (sb_slice_is(ending, other ? other : "")) return true;
    }
    return false;
}

/* "report -o *.pb.gz" is an easy slip, and must not cost a profile. */
static bool spares_profiles(const sb_request *request) {
    const char *output = request->output;
    if (!output) return true;
    const bool is_profile =
        sb_file_is_profile(output, ends_like_an_input(&request->files, output) ||
                                       ends_like_an_input(&request->base_files, output)) ||
        (sb_ends_with(output, ".pb.gz") &&
         (request->view.kind != SB_VIEW_PPROF || sb_path_kind_of(output) == SB_PATH_FILE));
    if (is_profile) sb_say("error: the report would take the place of a profile, %s", output);
    return !is_profile;
}

static void choose_view(parser *self) {
    sb_request *request = self->request;
    sb_view *view = &request->view;
    const char *output = request->output ? request->output : "";
    if (!view->kind)
        view->kind = sb_ends_with(output, ".pb.gz") ? SB_VIEW_PPROF : sb_view_kind_of(output);
    if (!view->kind) view->kind = SB_VIEW_TOP;
    const sb_kind_info *needed = sb_view_needs_kind(view->kind);
    if (needed) request->type = needed->columns[needed->column_count - 1].name;
    if (sb_view_is_table(view->kind) && sb_slice_is(sb_slice_of(strrchr(output, '.')), ".json"))
        view->is_json = true;
    view->limit = self->limit >= 0 ? (size_t)SB_MIN(self->limit, INT32_MAX)
                  : view->is_json  ? 0
                                   : USUAL_ROWS;

    sb_merge *merge = &request->merge;
    *merge = sb_view_needs(view->kind);
    merge->naming.keeps_lines = merge->naming.keeps_lines || request->grouping == sb_name_with_line;
    if (request->namer.directories || request->namer.fetch) merge->naming.namer = &request->namer;
    merge->only_pid = self->only_pid;
    merge->from = self->from;
    merge->to = self->to;
    merge->folded_type = request->type;
    merge->shows_progress = sb_stderr_is_terminal();
}

static const char *find_conflict(const parser *self) {
    const sb_request *request = self->request;
    const sb_view *view = &request->view;
    const bool has_base = self->bases.size > 0;
    if (!has_base && (self->has_measure || request->most_growth >= 0))
        return "--compare and --fail-above need --base";
    if (has_base && view->kind != SB_VIEW_TOP && view->kind != SB_VIEW_PAGE &&
        view->kind != SB_VIEW_FOLDED)
        return "--base goes only with the table, the page and folded text";
    if (view->measure != SB_VALUES && view->kind == SB_VIEW_FOLDED)
        return "folded text has only values, so --compare cannot go with it";
    if (view->is_json && !sb_view_is_table(view->kind))
        return "--json goes only with a view that is a table, and not with pages or files for "
               "other tools";
    if (view->label && view->kind != SB_VIEW_TOP)
        return "only the table can be --by a label; the page has a control for that";
    if (request->grouping && view->kind == SB_VIEW_SOURCE)
        return "--source has its own rows, so --by cannot go with it";
    if (view->has_source && view->kind != SB_VIEW_PAGE)
        return "--with-source is for the page; --source RE prints source";
    return NULL;
}

static bool add_operand(sb_files *files, const char **title, const char *operand) {
    const char *name = sb_base_name(operand);
    if (!*title) *title = name[0] ? name : operand;
    return sb_files_add_operand(files, operand);
}

static int parse(parser *self) {
    sb_request *request = self->request;
    for (sb_arguments *arguments = &self->arguments; arguments->rest[0] && !request->wants_help;) {
        if (sb_arguments_next_flag(arguments)) {
            if (!take_flag(self)) return SB_EXIT_USAGE;
        } else if (arguments->rest[0] &&
                   !add_operand(&request->files, &request->view.title, *arguments->rest++)) {
            return SB_EXIT_FAILED;
        }
    }
    if (request->wants_help) return SB_EXIT_OK;
    choose_view(self);
    if (find_conflict(self)) {
        sb_say("error: %s", find_conflict(self));
        return SB_EXIT_USAGE;
    }
    const size_t bases = SB_ITEM_COUNT(&self->bases, const char *);
    if (bases > 1 && request->view.measure == SB_VALUES)
        sb_say("the %zu bases add up; if each is a run of its own, use --compare rates or shares",
               bases);
    for (size_t i = 0; i < bases; i++)
        if (!add_operand(&request->base_files, &request->view.base_title,
                         SB_ITEMS(&self->bases, const char *)[i]))
            return SB_EXIT_FAILED;
    if (!request->view.title && sb_input_has_data()) {
        request->view.title = "standard input";
        sb_files_add(&request->files, "", SB_STANDARD_INPUT);
    }
    if (!request->view.title)
        sb_say("error: no %sprofile was named; see \"stackbeat report --help\"",
               self->bases.size ? "new " : "");
    return request->view.title && spares_profiles(request) && sb_view_suits_name(request->output)
               ? SB_EXIT_OK
               : SB_EXIT_USAGE;
}

int sb_request_parse(sb_request *request, char **words) {
    *request = (sb_request){.most_growth = -1};
    parser self = {request, {.rest = words}, .limit = -1};
    const int status = parse(&self);
    sb_buffer_free(&self.bases);
    return status;
}

void sb_request_free(sb_request *request) {
    sb_namer_free(&request->namer);
    sb_buffer_free(&request->filters);
    sb_files_free(&request->files);
    sb_files_free(&request->base_files);
}
