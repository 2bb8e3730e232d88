#include "cli/ask/inquiry.h"
#include "cli/commands.h"
#include "cli/settings.h"
#include "cli/terminal.h"
#include "cli/view/save.h"
#include "config/sources.h"
#include "export/output_name.h"
#include "os/clock.h"
#include "os/process.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define ROWS 10
#define BAR_WIDTH 30
#define BAR_ROUND (100 * SB_MILLISECOND)

static const char help[] =
    "Usage: stackbeat record TARGET [OPTION]...\n"
    "Profiles a running program and its forked children for a while, then lists its hottest\n"
    "functions on stderr. Ctrl-C ends it early, and keeps what there is.\n"
    "\n"
    "  -d, --duration TIME   Up to 1h [10s]\n"
    "  --last TIME           The recent past instead. The program needs STACKBEAT_TIMELINE=on\n"
    "  -o, --output PATH     FILE.html for a flame graph, FILE.folded for folded text, another "
    "file\n"
    "                        for pprof, or DIRECTORY/ [" SB_DEFAULT_PAGE "]\n"
    "  --profiles WORD,...   cpu, wall, stall; or any other that was on from the start [cpu]\n"
    "  --hz NUMBER           Samples per second and thread, up to 1000\n"
    "  -q, --quiet           No progress bar and no summary\n"
    "\n" SB_SERVICE_HELP "\n"
    "Examples:\n"
    "  stackbeat record 4321 --duration 10s --profiles wall -o slow.html\n"
    "  stackbeat record 4321 --last 60s -o spike.html\n"
    "  stackbeat record localhost:6060 -o cpu.pb.gz\n";

typedef struct recording {
    sb_inquiry inquiry;
    bool is_quiet;
    sb_call calls[SB_KIND_COUNT];
    int64_t began;
    sb_reading reading;
} recording;

static bool take_flag(void *context, sb_arguments *arguments) {
    recording *self = context;
    const char *value = NULL;
    if (sb_flag_is(arguments, 'o', "output"))
        return (value = sb_flag_value(arguments)) &&
               sb_apply_setting(sb_option_find(sb_slice_of("OUTPUT")), "--output",
                                sb_value_clean(sb_slice_of(value)), 1, "stopping",
                                &self->inquiry.settings);
    if (sb_flag_is(arguments, 0, "last")) {
        self->inquiry.looks_back = true;
        return sb_inquiry_take_duration(&self->inquiry, arguments);
    }
    const bool is_known = sb_switch_is(arguments, 'q', "quiet");
    if (!is_known) sb_flag_refuse(arguments, NULL);
    self->is_quiet = self->is_quiet || is_known;
    return is_known;
}

static bool is_wanted(const recording *self, sb_kind kind) {
    return self->inquiry.settings.profiles & SB_KIND_BIT(kind);
}

static void draw_bar(const recording *self) {
    static const char full[BAR_WIDTH + 1] = "##############################";
    const int64_t duration = self->inquiry.settings.interval;
    const int64_t passed = SB_MIN(sb_clock_now() - self->began, duration);
    fprintf(stderr, "\r[%-*.*s] %.1f of %.1f s; %s\033[K", BAR_WIDTH,
            (int)(passed * BAR_WIDTH / duration), full, (double)passed / SB_SECOND,
            (double)duration / SB_SECOND,
            passed == duration || sb_interruptions() ? "waiting for names" : "Ctrl-C ends it now");
}

/* A refusal comes at once, and nobody should wait for the rest before hearing of it. Later, what
 * has arrived is kept. */
static bool goes_on(const recording *self) {
    bool is_open = false;
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++) {
        if (self->calls[kind].problem[0] && self->calls[kind].body.size > 0) return false;
        is_open = is_open || self->calls[kind].is_open;
    }
    return is_open && sb_interruptions() < 2;
}

static void gather(recording *self) {
    const bool has_bar = !self->is_quiet && !self->inquiry.looks_back && isatty(STDERR_FILENO);
    sb_catch_interruptions();
    signal(SIGPIPE, SIG_IGN); /* a reader of the summary that leaves must not cost the profile */
    self->began = sb_clock_now();
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++)
        if (is_wanted(self, kind)) sb_inquiry_ask(&self->inquiry, kind, &self->calls[kind]);
    while (goes_on(self)) {
        if (has_bar) draw_bar(self);
        for (sb_kind kind = 0; sb_interruptions() && kind < SB_KIND_COUNT; kind++)
            sb_call_hurry(&self->calls[kind]);
        sb_calls_wait(self->calls, SB_KIND_COUNT, SB_NO_FILE, sb_clock_now() + BAR_ROUND);
    }
    if (has_bar) fputs("\r\033[K", stderr);
}

static bool has_answer(const recording *self, sb_kind kind) {
    return is_wanted(self, kind) && !self->calls[kind].is_open && !self->calls[kind].problem[0];
}

static bool write_file(const recording *self, sb_kind kind, const char *output) {
    char name[SB_PATH_MAX];
    char parent[SB_PATH_MAX];
    char suffix[SB_OUTPUT_SUFFIX_SIZE];
    sb_format(parent, sizeof parent, "%.*s", (int)(sb_base_name(output) - output), output);
    sb_output_suffix(kind, self->inquiry.settings.profiles, 0, suffix);
    sb_format(name, sizeof name, "%s%s", sb_base_name(output), suffix);
    if (!sb_base_name(output)[0])
        sb_output_interval_name(
            &(sb_profile){.kind = kind,
                          .start =
                              self->inquiry.looks_back ? self->reading.ended : self->reading.began},
            &(sb_identity){.process_id = self->inquiry.service.process_id, .service = "record"},
            false, name);
    sb_directory directory;
    sb_directory_open(&directory, parent, false);
    const int error = sb_directory_write(&directory, name, &self->calls[kind].body);
    sb_directory_close(&directory);
    if (error != 0) sb_say("error: cannot write %s%s: %s", parent, name, sb_error_text(error));
    const int64_t child = self->inquiry.service.only_pid;
    if (error == 0 && child)
        sb_say("wrote %s%s, which has the whole family; that child's samples have the label "
               "child_pid=%" PRId64,
               parent, name, child);
    else if (error == 0 && !self->is_quiet)
        sb_say("wrote %s%s", parent, name);
    return error == 0;
}

static bool read_answers(recording *self, sb_stacks *out) {
    bool has_all = true;
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++) {
        const char *name = self->inquiry.service.name;
        const char *damage =
            has_answer(self, kind)
                ? sb_inquiry_read(&self->inquiry, &self->calls[kind].body, &self->reading, out)
                : NULL;
        if (damage) sb_say("error: the answer of %s %s", name, damage);
        if (self->calls[kind].problem[0])
            sb_say("error: cannot have the %s profile of %s: %s", sb_kinds[kind].name, name,
                   self->calls[kind].problem);
        has_all = has_all && !damage && (!is_wanted(self, kind) || has_answer(self, kind));
    }
    const int64_t length = self->reading.ended - self->reading.began;
    if (has_all && self->inquiry.looks_back && length < self->inquiry.settings.interval)
        sb_say("%s has only the last %.3f s: it is no older, or STACKBEAT_RECENT keeps no more",
               self->inquiry.service.name, (double)length / SB_SECOND);
    if (!has_all && sb_interruptions() > 1)
        sb_say("error: interrupted again, before the answer had come");
    return has_all;
}

static bool save(recording *self, const char *output) {
    sb_stacks stacks = {0};
    const sb_merge needs = sb_view_needs(sb_view_kind_of(output));
    self->reading = (sb_reading){.naming = needs.naming, .keeps_marks = needs.keeps_marks};
    bool is_done = read_answers(self, &stacks);
    const sb_view view = {sb_view_kind_of(output), sb_stacks_main_type(&stacks), ROWS,
                          .title = self->inquiry.service.name};
    if (view.type != SB_NONE && !self->is_quiet) {
        fputs("stackbeat: ", stderr);
        sb_view_top(stderr, &stacks, &view);
    }
    for (sb_kind kind = 0; !view.kind && view.type != SB_NONE && kind < SB_KIND_COUNT; kind++)
        if (has_answer(self, kind)) is_done = write_file(self, kind, output) && is_done;
    const bool is_saved = view.kind && view.type != SB_NONE && sb_view_save(&view, &stacks, output);
    if (is_saved && !self->is_quiet) sb_say("wrote %s", output);
    if (is_done && view.type == SB_NONE)
        sb_say("error: %s has no samples", self->inquiry.service.name);
    sb_stacks_free(&stacks);
    return is_done && view.type != SB_NONE && (is_saved || !view.kind);
}

static bool record(recording *self) {
    const char *pattern = self->inquiry.settings.output;
    char output[SB_PATH_MAX];
    sb_output_expand(pattern ? pattern : SB_DEFAULT_PAGE, self->inquiry.service.process_id, output);
    if (!sb_view_suits_name(output) || !sb_output_is_writable(output)) return false;
    gather(self);
    return save(self, output);
}

int sb_command_record(char **arguments) {
    recording self = {.inquiry.settings.interval = 10 * SB_SECOND};
    int status = SB_EXIT_OK;
    if (sb_inquiry_parse(&self.inquiry, arguments, help, take_flag, &self, &status) &&
        record(&self))
        status = SB_EXIT_OK;
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++) sb_call_free(&self.calls[kind]);
    sb_inquiry_free(&self.inquiry);
    return status;
}
