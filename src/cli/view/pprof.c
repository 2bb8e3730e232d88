/* Writes the stacks as one pprof file. It has names, files and lines, and no addresses. */
#include "export/encode/pprof.h"
#include "cli/terminal.h"
#include "cli/view/view.h"
#include "export/encode/message.h"
#include "pprof.pb-c.h"

#include <stdlib.h>
#include <string.h>

#define MOST_REMARKS 2 /* besides one for each type */

/* The file's strings are the stacks', after the empty one and before these. */
typedef struct writer {
    const sb_stacks *stacks;
    const sb_view *view;
    sb_arena arena;
    Sb__Pprof__Profile out;
    sb_intern modules, functions; /* a name; a name and a file */
    sb_intern locations;          /* a frame, after those inlined into it */
    sb_intern samples;            /* a stack and labels */
} writer;

static int64_t string_of(const writer *self, uint32_t id) {
    return sb_stacks_string(self->stacks, id)[0] ? (int64_t)id + 1 : 0;
}

static int64_t add_string(writer *self, const char *text) {
    self->out.strings[self->out.n_strings] = sb_unconst(text ? text : "");
    return (int64_t)self->out.n_strings++;
}

static uint32_t number(writer *self, sb_intern *table, const void *key, size_t size) {
    const uint32_t id = sb_intern_add(table, key, size);
    if (id == SB_NONE) self->arena.failed = true;
    return id;
}

static bool is_wanted(const writer *self, uint32_t type) {
    return !self->view->has_one_type || type == self->view->type;
}

static size_t column_of(const writer *self, uint32_t type) {
    return self->view->has_one_type ? 0 : type;
}

static void add_header(writer *self) {
    const sb_stacks *stacks = self->stacks;
    Sb__Pprof__Profile *out = &self->out;
    out->n_sample_types = self->view->has_one_type ? 1 : stacks->types.count;
    out->sample_types =
        sb_message_list(&self->arena, &sb__pprof__quantity__descriptor, out->n_sample_types);
    const size_t comments = MOST_REMARKS + out->n_sample_types;
    out->strings =
        sb_arena_alloc(&self->arena, (size_t)stacks->strings.count + 1 + comments, sizeof(char *));
    out->comment_strings = sb_arena_alloc(&self->arena, comments, sizeof(int64_t));
    if (self->arena.failed) return;
    add_string(self, "");
    for (uint32_t id = 0; id < stacks->strings.count; id++)
        add_string(self, sb_stacks_string(stacks, id));
    for (uint32_t id = 0; id < stacks->types.count; id++) {
        if (!is_wanted(self, id)) continue;
        out->sample_types[column_of(self, id)]->name_string =
            string_of(self, sb_stacks_type_at(stacks, id)->name);
        out->sample_types[column_of(self, id)]->unit_string =
            string_of(self, sb_stacks_type_at(stacks, id)->unit);
        /* So that a later comparison knows its noise. */
        out->comment_strings[out->n_comment_strings++] = add_string(
            self, sb_arena_format(&self->arena, SB_PERIOD_COMMENT "%s %.0f",
                                  sb_stacks_type_name(stacks, id), sb_stacks_grain_of(stacks, id)));
    }
    out->period_type = out->sample_types[column_of(self, self->view->type)];
    out->period = (int64_t)SB_MIN(sb_stacks_grain_of(stacks, self->view->type), 1e18);
    out->default_type_string = out->period_type->name_string;
    out->start_unix_ns = stacks->origin.began;
    out->duration_ns = sb_origin_length(&stacks->origin);
    if (self->view->filters)
        out->comment_strings[out->n_comment_strings++] =
            add_string(self, sb_arena_format(&self->arena, "filtered by %s", self->view->filters));
    if (stacks->origin.hosts.count == 1)
        out->comment_strings[out->n_comment_strings++] = add_string(
            self, sb_arena_format(&self->arena, SB_HOST_COMMENT "%s",
                                  (const char *)sb_intern_key(&stacks->origin.hosts, 0, NULL)));
}

static void describe_sample(writer *self, const sb_stacks_sample *from, Sb__Pprof__Sample *to) {
    size_t depth = 0;
    const uint32_t *frames = sb_stacks_frames(self->stacks, from->stack, &depth);
    const sb_stacks_label *labels = sb_stacks_labels(self->stacks, from->labels, &to->n_labels);
    to->location_ids = sb_arena_alloc(&self->arena, depth, sizeof(uint64_t));
    to->labels = sb_message_list(&self->arena, &sb__pprof__label__descriptor, to->n_labels);
    to->values =
        sb_arena_alloc(&self->arena, to->n_values = self->out.n_sample_types, sizeof(int64_t));
    for (size_t first = 0, i = 0; !self->arena.failed && i < depth; i++) {
        if (i + 1 < depth && (sb_stacks_frame_at(self->stacks, frames[i])->flags & SB_INLINED))
            continue;
        to->location_ids[to->n_location_ids++] =
            1 + (uint64_t)number(self, &self->locations, frames + first,
                                 (i + 1 - first) * sizeof *frames);
        first = i + 1;
    }
    for (size_t i = 0; !self->arena.failed && i < to->n_labels; i++) {
        to->labels[i]->key_string = string_of(self, labels[i].key);
        to->labels[i]->value_string = string_of(self, labels[i].value);
    }
}

static Sb__Pprof__Sample *sample_for(writer *self, const sb_stacks_sample *from) {
    const uint32_t id = number(self, &self->samples, (const uint32_t[]){from->stack, from->labels},
                               2 * sizeof(uint32_t));
    if (id == self->out.n_samples) {
        Sb__Pprof__Sample *added = sb_message_new(&self->arena, &sb__pprof__sample__descriptor);
        self->out.samples[self->out.n_samples++] = added;
        if (added) describe_sample(self, from, added);
    }
    return self->arena.failed ? NULL : self->out.samples[id];
}

static void add_samples(writer *self) {
    const sb_stacks *stacks = self->stacks;
    self->out.samples =
        sb_arena_alloc(&self->arena, (size_t)stacks->samples.count + 1, sizeof(void *));
    for (uint32_t id = 0; !self->arena.failed && id < stacks->samples.count; id++) {
        const sb_stacks_sample *from = sb_stacks_sample_at(stacks, id);
        Sb__Pprof__Sample *to = is_wanted(self, from->type) ? sample_for(self, from) : NULL;
        if (to) to->values[column_of(self, from->type)] = *sb_intern_value(&stacks->samples, id);
    }
}

static void add_locations(writer *self) {
    Sb__Pprof__Profile *out = &self->out;
    out->n_locations = self->locations.count;
    out->locations =
        sb_message_list(&self->arena, &sb__pprof__location__descriptor, out->n_locations);
    for (uint32_t id = 0; !self->arena.failed && id < out->n_locations; id++) {
        Sb__Pprof__Location *to = out->locations[id];
        const uint32_t *frames = sb_intern_key(&self->locations, id, &to->n_lines);
        to->id = (uint64_t)id + 1;
        to->lines = sb_message_list(&self->arena, &sb__pprof__line__descriptor,
                                    to->n_lines /= sizeof *frames);
        for (size_t i = 0; to->lines && i < to->n_lines; i++) {
            const sb_stacks_frame *frame = sb_stacks_frame_at(self->stacks, frames[i]);
            to->lines[i]->line = frame->line;
            to->lines[i]->function_id =
                1 + (uint64_t)number(self, &self->functions,
                                     (const uint32_t[]){frame->name, frame->file},
                                     2 * sizeof(uint32_t));
            if (string_of(self, frame->module))
                to->mapping_id = 1 + (uint64_t)number(self, &self->modules, &frame->module,
                                                      sizeof frame->module);
        }
    }
}

static void add_functions_and_mappings(writer *self) {
    Sb__Pprof__Profile *out = &self->out;
    out->functions = sb_message_list(&self->arena, &sb__pprof__function__descriptor,
                                     out->n_functions = self->functions.count);
    out->mappings = sb_message_list(&self->arena, &sb__pprof__mapping__descriptor,
                                    out->n_mappings = self->modules.count);
    for (uint32_t id = 0; !self->arena.failed && id < out->n_functions; id++) {
        const uint32_t *from = sb_intern_key(&self->functions, id, NULL);
        out->functions[id]->id = (uint64_t)id + 1;
        out->functions[id]->name_string = string_of(self, from[0]);
        out->functions[id]->file_string = string_of(self, from[1]);
    }
    for (uint32_t id = 0; !self->arena.failed && id < out->n_mappings; id++) {
        Sb__Pprof__Mapping *to = out->mappings[id];
        to->id = (uint64_t)id + 1;
        to->path_string =
            string_of(self, *(const uint32_t *)sb_intern_key(&self->modules, id, NULL));
        to->has_functions = to->has_files = to->has_lines = to->has_inlined_frames = true;
    }
}

/* Readers take the first mapping for the program. */
static void put_program_first(writer *self) {
    size_t length = 0;
    const sb_intern *programs = &self->stacks->origin.programs;
    const char *name = programs->count > 0 ? sb_intern_key(programs, 0, &length) : NULL;
    const uint32_t id = name ? sb_intern_find(&self->stacks->strings, name, length) : SB_NONE;
    if (id != SB_NONE) number(self, &self->modules, &id, sizeof id);
}

bool sb_view_pprof(FILE *out, const sb_stacks *stacks, const sb_view *view) {
    writer self = {stacks, view, .out = SB__PPROF__PROFILE__INIT};
    add_header(&self);
    put_program_first(&self);
    add_samples(&self);
    add_locations(&self);
    add_functions_and_mappings(&self);
    sb_buffer packed = {0};
    sb_buffer zipped = {0};
    const bool is_done =
        sb_message_pack(&self.arena, &self.out, &packed) && sb_gzip(&packed, &zipped);
    if (is_done) fwrite(zipped.data, 1, zipped.size, out);
    sb_buffer_free(&packed);
    sb_buffer_free(&zipped);
    sb_intern_free(&self.modules);
    sb_intern_free(&self.functions);
    sb_intern_free(&self.locations);
    sb_intern_free(&self.samples);
    sb_arena_free(&self.arena);
    return is_done || sb_say_out_of_memory();
}
