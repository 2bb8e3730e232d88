/* Writes the Firefox Profiler's processed format. Its tables are parallel arrays, and in this
 * version each thread has its own. The viewer upgrades old versions. */
#include "base/text.h"
#include "cli/terminal.h"
#include "cli/view/tracks.h"
#include "cli/view/view.h"
#include "profile/profile.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define VERSION "55"
/* A long stretch becomes several samples, so that a range in the viewer has its true part. */
#define USUAL_STEP (10 * SB_MILLISECOND)
#define MOST_STEPS 1000000

static const char *const states[] = {"", "running", "runnable", "waiting"};
static const char categories[] =
    "[{\"name\":\"Other\",\"color\":\"grey\",\"subcategories\":[\"Other\"]},"
    "{\"name\":\"Running\",\"color\":\"yellow\",\"subcategories\":[\"Other\"]},"
    "{\"name\":\"Queued for a CPU\",\"color\":\"red\",\"subcategories\":[\"Other\"]},"
    "{\"name\":\"Waiting\",\"color\":\"lightblue\",\"subcategories\":[\"Other\"]}]";

typedef struct pair {
    uint32_t first, second;
} pair;

/* A sample, with a stack and a weight; or a marker, with a name and an end. */
typedef struct row {
    int64_t time, amount;
    uint32_t id;
} row;

typedef struct writer {
    FILE *out;
    const sb_stacks *stacks;
    uint32_t type, stall_type;
    const char *unit;
    int64_t began, step;
    bool failed;

    /* One thread's. Function N has the name N. */
    sb_intern strings;
    sb_intern frames; /* pairs of a function and a category */
    sb_intern nodes;  /* pairs of a frame and the caller's node */
    sb_buffer samples, markers;
} writer;

static uint32_t add(writer *self, sb_intern *table, const void *key, size_t size) {
    const uint32_t id = sb_intern_add(table, key, size);
    self->failed = self->failed || id == SB_NONE;
    return id;
}

static void add_row(writer *self, sb_buffer *rows, row added) {
    self->failed = self->failed || !sb_buffer_append(rows, &added, sizeof added);
}

static const char *label_of(const writer *self, const sb_piece *piece, const char *key) {
    return sb_stacks_label_value(self->stacks, piece->mark->sample.labels, key);
}

static uint32_t add_stack(writer *self, const sb_piece *piece) {
    uint32_t category = SB_COUNT_OF(states) - 1;
    while (category > 0 && strcmp(states[category], label_of(self, piece, "state")) != 0)
        category--;
    size_t depth = 0;
    const uint32_t *frames = sb_stacks_frames(self->stacks, piece->mark->sample.stack, &depth);
    uint32_t node = SB_NONE;
    while (depth-- > 0) {
        const char *name = sb_stacks_frame_name(self->stacks, frames[depth]);
        const pair frame = {add(self, &self->strings, name, strlen(name)),
                            depth == 0 ? category : 0};
        const pair step = {add(self, &self->frames, &frame, sizeof frame), node};
        node = add(self, &self->nodes, &step, sizeof step);
    }
    return node;
}

static void add_samples(writer *self, const sb_piece *piece) {
    const sb_stacks_mark *mark = piece->mark;
    const uint32_t stack = add_stack(self, piece);
    const int64_t length = mark->to - mark->from;
    const int64_t count = SB_MAX(SB_MIN(length, mark->value) / self->step, 1);
    for (int64_t i = 0, rest = mark->value; i < count; i++) {
        const int64_t share = rest / (count - i);
        add_row(self, &self->samples,
                (row){mark->from + length / count * i + length / count / 2, share, stack});
        rest -= share;
    }
}

static void add_marker(writer *self, const char *name, int64_t from, int64_t to) {
    add_row(self, &self->markers, (row){from, to, add(self, &self->strings, name, strlen(name))});
}

/* From the first of a row of samples that have it to the last. */
static void add_spans(writer *self, const sb_piece *at, const sb_piece *end) {
    while (at < end) {
        const char *span = label_of(self, at, "span_id");
        const int64_t from = at->mark->from;
        int64_t to = from;
        for (; at < end && strcmp(label_of(self, at, "span_id"), span) == 0; at++)
            to = SB_MAX(to, at->mark->to);
        char name[64];
        sb_format(name, sizeof name, "Span %.32s", span);
        if (span[0]) add_marker(self, name, from, to);
    }
}

static int by_time(const void *left, const void *right) {
    const int64_t a = ((const row *)left)->time;
    const int64_t b = ((const row *)right)->time;
    return (a > b) - (a < b);
}

static void print_milliseconds(FILE *out, int64_t time) {
    fprintf(out, "%" PRId64 ".%06" PRId64, time / SB_MILLISECOND, time % SB_MILLISECOND);
}

typedef enum field { SAME, INDEX, FIRST, SECOND, ID, TIME, END, WEIGHT } field;

typedef struct column {
    const char *name;
    field field;
    const char *same; /* in every row */
} column;

static void print_cell(const writer *self, const column *of, const void *table, uint32_t index) {
    if (of->field == SAME) {
        fputs(of->same, self->out);
    } else if (of->field == INDEX) {
        fprintf(self->out, "%" PRIu32, index);
    } else if (of->field <= SECOND) {
        const pair *both = sb_intern_key(table, index, NULL);
        const uint32_t id = of->field == FIRST ? both->first : both->second;
        if (id == SB_NONE) fputs("null", self->out);
        if (id != SB_NONE) fprintf(self->out, "%" PRIu32, id);
    } else {
        const row *at = &SB_ITEMS((const sb_buffer *)table, row)[index];
        const int64_t number = of->field == ID ? at->id : of->field == TIME ? at->time : at->amount;
        if (of->field == TIME || of->field == END)
            print_milliseconds(self->out, number - self->began);
        else if (of->field == WEIGHT && strcmp(self->unit, "tracing-ms") == 0)
            print_milliseconds(self->out, number);
        else
            fprintf(self->out, "%" PRId64, number);
    }
}

/* Leaves it open, for further members. */
static void print_table(const writer *self, const char *name, const void *table, size_t length,
                        const column *columns) {
    fprintf(self->out, "\n\"%s\":{\"length\":%zu", name, length);
    for (const column *of = columns; of->name; of++) {
        fprintf(self->out, ",\"%s\":[", of->name);
        for (uint32_t i = 0; i < length; i++) {
            if (i > 0) fputc(',', self->out);
            print_cell(self, of, table, i);
        }
        fputc(']', self->out);
    }
}

#define NULLS(name)                                                                                \
    { name, SAME, "null" }

static void print_tables(const writer *self) {
    static const column samples[] = {
        {"stack", ID, NULL}, {"time", TIME, NULL}, {"weight", WEIGHT, NULL}, {0}};
    static const column markers[] = {{"name", ID, NULL},
                                     {"startTime", TIME, NULL},
                                     {"endTime", END, NULL},
                                     {"phase", SAME, "1"},
                                     {"category", SAME, "0"},
                                     NULLS("data"),
                                     {0}};
    static const column nodes[] = {{"frame", FIRST, NULL}, {"prefix", SECOND, NULL}, {0}};
    static const column frames[] = {{"func", FIRST, NULL},
                                    {"category", SECOND, NULL},
                                    {"subcategory", SAME, "0"},
                                    {"address", SAME, "-1"},
                                    {"inlineDepth", SAME, "0"},
                                    {"innerWindowID", SAME, "0"},
                                    NULLS("nativeSymbol"),
                                    NULLS("line"),
                                    NULLS("column"),
                                    {0}};
    static const column functions[] = {{"name", INDEX, NULL},
                                       {"isJS", SAME, "false"},
                                       {"relevantForJS", SAME, "false"},
                                       {"resource", SAME, "-1"},
                                       NULLS("fileName"),
                                       NULLS("lineNumber"),
                                       NULLS("columnNumber"),
                                       {0}};
    print_table(self, "samples", &self->samples, SB_ITEM_COUNT(&self->samples, row), samples);
    fprintf(self->out, ",\"weightType\":\"%s\"},", self->unit);
    print_table(self, "markers", &self->markers, SB_ITEM_COUNT(&self->markers, row), markers);
    fputs("},", self->out);
    print_table(self, "stackTable", &self->nodes, self->nodes.count, nodes);
    fputs("},", self->out);
    print_table(self, "frameTable", &self->frames, self->frames.count, frames);
    fputs("},", self->out);
    print_table(self, "funcTable", NULL, self->strings.count, functions);
    fputs("},\n\"resourceTable\":{\"length\":0,\"lib\":[],\"name\":[],\"host\":[],\"type\":[]},"
          "\"nativeSymbols\":{\"length\":0,\"libIndex\":[],\"address\":[],\"name\":[],"
          "\"functionSize\":[]},\n\"stringArray\":[",
          self->out);
    for (uint32_t id = 0; id < self->strings.count; id++) {
        if (id > 0) fputc(',', self->out);
        sb_print_json(self->out, sb_intern_key(&self->strings, id, NULL));
    }
    fputc(']', self->out);
}

static void print_thread(writer *self, const sb_piece *first, const sb_piece *end) {
    const char *name = first->thread[0] ? "thread" : "no thread";
    for (const sb_piece *at = first; at < end; at++) {
        if (at->mark->sample.type == self->type) add_samples(self, at);
        if (first->thread[0] && label_of(self, at, SB_THREAD_NAME_LABEL)[0])
            name = label_of(self, at, SB_THREAD_NAME_LABEL);
    }
    add_spans(self, first, end);
    sb_stretch stall;
    for (const sb_piece *at = first; sb_next_stretch(&at, end, self->stall_type, &stall);)
        add_marker(self, "Stall", stall.from, stall.to);
    if (self->samples.size > 0)
        qsort(self->samples.data, SB_ITEM_COUNT(&self->samples, row), sizeof(row), by_time);

    const uint32_t process = first->mark->process_id;
    const long long thread = strtoll(first->thread, NULL, 10);
    fputs("{\"name\":", self->out);
    sb_print_json(self->out, name);
    fprintf(
        self->out,
        ",\"pid\":\"%" PRIu32
        "\",\"tid\":%lld,\"isMainThread\":%s,\"processType\":\"default\",\"processStartupTime\":0,"
        "\"processShutdownTime\":null,\"registerTime\":0,\"unregisterTime\":null,\"pausedRanges\":["
        "],",
        process, thread ? thread : -(long long)process, thread == process ? "true" : "false");
    if (!self->failed) print_tables(self);
    fputc('}', self->out);
    sb_intern_free(&self->strings);
    sb_intern_free(&self->frames);
    sb_intern_free(&self->nodes);
    sb_buffer_free(&self->samples);
    sb_buffer_free(&self->markers);
}

bool sb_view_firefox(FILE *out, const sb_stacks *stacks, const sb_view *view) {
    const uint32_t type = view->type;
    const char *unit = sb_stacks_type_unit(stacks, type);
    const bool is_time = strcmp(unit, "nanoseconds") == 0;
    writer self = {
        out,
        stacks,
        type,
        sb_stacks_find_type(stacks, "stall"),
        is_time                      ? "tracing-ms"
        : strcmp(unit, "bytes") == 0 ? "bytes"
                                     : "samples",
        INT64_MAX,
        .step = is_time ? SB_MAX(USUAL_STEP, sb_stacks_sum_of(stacks, type).gross / MOST_STEPS)
                        : INT64_MAX};
    size_t count = 0;
    sb_piece *pieces = sb_pieces_of(stacks, type, self.stall_type, &count);
    if (!pieces) return sb_say_out_of_memory();
    for (size_t i = 0; i < count; i++) self.began = SB_MIN(self.began, pieces[i].mark->from);
    char product[256];
    sb_utf8_clean(sb_slice_of(view->title), product, sizeof product);
    fputs("{\"meta\":{\"preprocessedProfileVersion\":" VERSION
          ",\"version\":30,\"processType\":0,\"stackwalk\":1,\"symbolicated\":true,"
          "\"usesOnlyOneStackType\":true,\"keepProfileThreadOrder\":true,\"markerSchema\":[],"
          "\"product\":",
          out);
    sb_print_json(out, product);
    fprintf(out, ",\"categories\":%s,\"interval\":", categories);
    print_milliseconds(out, is_time ? self.step : USUAL_STEP);
    fputs(",\"startTime\":", out);
    print_milliseconds(out, count > 0 ? self.began : 0);
    fputs("},\"libs\":[],\"threads\":[", out);
    for (const sb_piece *at = pieces, *end = NULL; !self.failed && at < pieces + count; at = end) {
        if (at > pieces) fputc(',', out);
        print_thread(&self, at, end = sb_track_end(at, pieces + count));
    }
    fputs("]}\n", out);
    free(pieces);
    return !self.failed || sb_say_out_of_memory();
}
