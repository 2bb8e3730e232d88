#include "cli/ask/inquiry.h"
#include "cli/ask/screen.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "cli/view/rows.h"
#include "cli/view/view.h"
#include "os/clock.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WINDOWS 5 /* that the table adds up */
#define PLAIN_ROWS 20
#define NAME_SIZE (8 * SB_KIB)
#define DEEPEST_CALLER 64

static const char help[] =
    "Usage: stackbeat top TARGET [OPTION]...\n"
    "Shows a live table of a running program's functions and threads, over its last five updates.\n"
    "When the output is not a terminal, it prints one update as plain text and ends.\n"
    "\n"
    "  -d, --duration TIME   Between updates [1s]\n"
    "  --profiles WORD       To begin with: cpu, wall, heap, lock or stall [cpu]\n"
    "  --hz NUMBER           Samples per second and thread, up to 1000\n"
    "\n"
    "Keys: up and down choose a function, Enter or right shows its callers, and left goes back.\n"
    "t shows threads, s sorts by self or total, Tab or 1 to 6 switch the type, p pauses, q quits.\n"
    "\n" SB_SERVICE_HELP "\n"
    "Examples:\n"
    "  stackbeat top 4321\n"
    "  stackbeat top localhost:6060 --profiles wall | less\n";

static const struct mode {
    const char *title;
    sb_kind kind;
    size_t column;
} modes[] = {{"cpu", SB_CPU, 1},
             {"wall", SB_WALL, 1},
             {"heap", SB_HEAP, SB_LIVE_BYTES},
             {"allocs", SB_HEAP, SB_ALLOCATED_BYTES},
             {"lock", SB_LOCK, 1},
             {"stall", SB_STALL, 1}};

typedef struct top {
    sb_inquiry inquiry;
    size_t mode;
    sb_call call;
    int64_t next_call;
    bool is_paused, has_had_answer, is_done;
    char problem[sizeof((sb_call *)NULL)->problem];
    sb_buffer answers[WINDOWS]; /* the newest first */
    sb_stacks stacks;

    sb_table table;
    char *callees[DEEPEST_CALLER]; /* whose callers have been opened, in turn */
    size_t depth;
    size_t chosen;
    char chosen_name[NAME_SIZE]; /* it stays chosen as the order changes; "" for the first row */
} top;

static bool refuse_flag(void *unused, sb_arguments *arguments) {
    (void)unused;
    sb_flag_refuse(arguments, NULL);
    return false;
}

static void arrange(top *self) {
    const struct mode *mode = &modes[self->mode];
    sb_table *table = &self->table;
    free(table->rows);
    *table = (sb_table){
        sb_stacks_find_type(&self->stacks, sb_kinds[mode->kind].columns[mode->column].name),
        self->depth ? NULL : table->label,
        .callee = self->depth ? self->callees[self->depth - 1] : NULL,
        .sorts_by_total = table->sorts_by_total};
    if (table->type != SB_NONE) sb_table_fill(table, &self->stacks);
    self->chosen = 0;
    for (size_t i = 0; i < table->count; i++)
        if (strcmp(table->rows[i].name, self->chosen_name) == 0) self->chosen = i;
}

static void take_answer(top *self) {
    sb_format(self->problem, sizeof self->problem, "%s", self->call.problem);
    if (self->problem[0]) return;
    self->has_had_answer = true;
    sb_buffer_free(&self->answers[WINDOWS - 1]);
    memmove(self->answers + 1, self->answers, (WINDOWS - 1) * sizeof *self->answers);
    self->answers[0] = self->call.body;
    self->call.body = (sb_buffer){0};
    sb_stacks_free(&self->stacks);
    for (size_t i = 0; i < WINDOWS && self->answers[i].size > 0; i++) {
        const char *damage = sb_inquiry_read(&self->inquiry, &self->answers[i],
                                             &(sb_reading){.skips_state = i > 0}, &self->stacks);
        if (damage) sb_format(self->problem, sizeof self->problem, "its answer %s", damage);
    }
    arrange(self);
}

static void draw_head(const top *self) {
    size_t windows = 0;
    while (windows < WINDOWS && self->answers[windows].size > 0) windows++;
    sb_screen_begin_line(false);
    sb_print_plain(stdout, self->inquiry.service.name);
    for (size_t i = 0; i < SB_COUNT_OF(modes); i++)
        printf(i == self->mode ? "  [%zu %s]" : "   %zu %s ", i + 1, modes[i].title);
    sb_screen_end_line(false);
    sb_screen_begin_line(false);
    char total[SB_VALUE_SIZE] = "nothing";
    if (self->table.count > 0) sb_format_value(self->table.whole.net, self->table.unit, total);
    if (self->problem[0])
        sb_print_plain(stdout, self->problem);
    else if (windows == 0)
        fputs("waiting for the first samples", stdout);
    else if (sb_kinds[modes[self->mode].kind].state_columns >> modes[self->mode].column & 1)
        printf("%s in use", total);
    else
        printf("%s in the last %g s", total,
               (double)windows * (double)self->inquiry.settings.interval / SB_SECOND);
    printf("%s%s%s", self->table.sorts_by_total ? "; by total" : "",
           self->is_paused ? "; paused" : "",
           self->table.has_looked_through ? "; " SB_LOOKED_THROUGH : "");
    sb_screen_end_line(false);
    sb_screen_begin_line(false);
    sb_table_print_head(stdout, &self->table);
    sb_screen_end_line(false);
}

static void draw(const top *self) {
    enum { FIXED_LINES = 4 };
    const size_t height = sb_screen_begin_page();
    const size_t room = SB_MAX(height, FIXED_LINES + 1) - FIXED_LINES;
    const size_t first = self->chosen / room * room;
    draw_head(self);
    for (size_t i = first; i < first + room; i++) {
        sb_screen_begin_line(i == self->chosen);
        if (i < self->table.count) sb_table_print_row(stdout, &self->table, i);
        sb_screen_end_line(false);
    }
    sb_screen_begin_line(false);
    fputs("Enter callers  Left back  t threads  s sort  Tab type  p pause  q quit", stdout);
    sb_screen_end_line(true);
    sb_screen_end_page();
}

static void choose(top *self, const char *name) {
    sb_format(self->chosen_name, sizeof self->chosen_name, "%s", name);
}

static void go_back(top *self) {
    choose(self, self->callees[--self->depth]);
    free(self->callees[self->depth]);
}

static void forget_answers(top *self) {
    for (size_t i = 0; i < WINDOWS; i++) sb_buffer_free(&self->answers[i]);
    sb_stacks_free(&self->stacks);
    sb_call_free(&self->call);
    while (self->depth > 0) go_back(self);
    choose(self, "");
    self->problem[0] = '\0';
    self->next_call = 0;
}

static void switch_to(top *self, size_t mode) {
    if (modes[mode].kind != modes[self->mode].kind) forget_answers(self);
    self->mode = mode;
    self->is_paused = false;
}

static void move_among_rows(top *self, int key) {
    const sb_table *table = &self->table;
    const bool opens = key == '\n' || key == '\r' || key == SB_KEY_RIGHT;
    if ((key == SB_KEY_UP || key == 'k') && self->chosen > 0)
        choose(self, table->rows[self->chosen - 1].name);
    if ((key == SB_KEY_DOWN || key == 'j') && self->chosen + 1 < table->count)
        choose(self, table->rows[self->chosen + 1].name);
    if ((key == SB_KEY_LEFT || key == '\033' || key == '\177') && self->depth > 0) go_back(self);
    if (!opens || table->count == 0 || table->label || self->depth == DEEPEST_CALLER) return;
    self->callees[self->depth] = strdup(table->rows[self->chosen].name);
    self->depth += self->callees[self->depth] != NULL;
    choose(self, "");
}

static void obey(top *self, int key) {
    enum { CTRL_C = 3, CTRL_D = 4 };
    if (key == 'q' || key == CTRL_C || key == CTRL_D || key == SB_KEY_END_OF_INPUT)
        self->is_done = true;
    if (key == 's') self->table.sorts_by_total = !self->table.sorts_by_total;
    if (key == 'p') self->is_paused = !self->is_paused;
    if (key == '\t') switch_to(self, (self->mode + 1) % SB_COUNT_OF(modes));
    if (key >= '1' && key < '1' + (int)SB_COUNT_OF(modes)) switch_to(self, (size_t)(key - '1'));
    if (key == 't') {
        while (self->depth > 0) go_back(self);
        self->table.label = self->table.label ? NULL : SB_THREAD_NAME_LABEL;
    }
    if (self->is_paused) sb_call_free(&self->call);
    arrange(self);
    move_among_rows(self, key);
    arrange(self);
}

static void go_round(top *self) {
    const bool calls = !self->call.is_open && !self->is_paused && sb_clock_now() >= self->next_call;
    if (calls) {
        sb_call_free(&self->call);
        sb_inquiry_ask(&self->inquiry, modes[self->mode].kind, &self->call);
        self->next_call = sb_clock_now() + self->inquiry.settings.interval;
    }
    const bool awaits_answer = calls || self->call.is_open;
    draw(self);
    const bool has_keys =
        (!awaits_answer || self->call.is_open) &&
        sb_calls_wait(&self->call, 1, STDIN_FILENO,
                      awaits_answer || self->is_paused ? SB_NEVER : self->next_call);
    if (awaits_answer && !self->call.is_open) take_answer(self);
    int keys[64];
    const size_t count = has_keys ? sb_screen_read_keys(keys, SB_COUNT_OF(keys)) : 0;
    for (size_t i = 0; i < count; i++) obey(self, keys[i]);
}

static bool show_live(top *self) {
    sb_catch_interruptions();
    /* A problem before the first answer would be hidden by the end of the page. */
    while (!self->is_done && !sb_interruptions() &&
           (self->has_had_answer || !self->problem[0] || self->call.body.size > 0))
        go_round(self);
    sb_screen_close();
    return self->has_had_answer || !self->problem[0];
}

static bool print_once(top *self) {
    sb_inquiry_ask(&self->inquiry, modes[self->mode].kind, &self->call);
    while (self->call.is_open) sb_calls_wait(&self->call, 1, SB_NO_FILE, SB_NEVER);
    take_answer(self);
    if (self->problem[0] || self->table.type == SB_NONE)
        return !self->problem[0] && puts("no samples") > 0;
    sb_view view = {SB_VIEW_TOP, self->table.type, .limit = PLAIN_ROWS};
    if (!sb_view_top(stdout, &self->stacks, &view)) return false;
    putchar('\n');
    view.label = SB_THREAD_NAME_LABEL;
    return sb_view_top(stdout, &self->stacks, &view);
}

int sb_command_top(char **arguments) {
    static top self = {.inquiry.settings.interval = SB_SECOND};
    int status = SB_EXIT_OK;
    if (sb_inquiry_parse(&self.inquiry, arguments, help, refuse_flag, NULL, &status)) {
        while (self.mode < SB_COUNT_OF(modes) &&
               !(self.inquiry.settings.profiles & SB_KIND_BIT(modes[self.mode].kind)))
            self.mode++;
        if (self.mode == SB_COUNT_OF(modes))
            sb_say("error: top shows cpu, wall, heap, lock and stall; \"stackbeat record\" takes "
                   "the others");
        else if (sb_screen_open() ? show_live(&self) : print_once(&self))
            status = SB_EXIT_OK;
        if (status != SB_EXIT_OK && self.problem[0])
            sb_say("error: cannot ask %s: %s", self.inquiry.service.name, self.problem);
    }
    forget_answers(&self);
    free(self.table.rows);
    sb_inquiry_free(&self.inquiry);
    return status;
}
