#include "symbol/symbolizer.h"

#include "base/alloc.h"
#include "base/sort.h"
#include "base/tasks.h"
#include "code/jit/jit.h"
#include "code/module_file.h"
#include "os/clock.h"
#include "symbol/answer.h"
#include "symbol/places.h"
#include "symbol/runtimes.h"

#include <string.h>

/* Past this the remembered answers are dropped, and those still in use are looked up again. */
#define CACHE_LIMIT (8 * SB_MIB)
#define LARGEST_BATCH ((size_t)4096)

/* Added to a remembered location whose lines were put off, or which a JIT may yet name. */
#define UNFINISHED (INT64_C(1) << 32)

typedef struct frame_key {
    uint64_t module_serial; /* 0: no module */
    sb_frame frame;
} frame_key;

static frame_key key_of(sb_frame frame) {
    const sb_module *module = sb_modules_of_frame(frame);
    return (frame_key){module ? module->serial : 0, frame};
}

static int by_module_and_address(const void *left, const void *right) {
    const frame_key *a = left;
    const frame_key *b = right;
    if (a->module_serial != b->module_serial) return a->module_serial < b->module_serial ? -1 : 1;
    return (a->frame > b->frame) - (a->frame < b->frame);
}

static uint32_t hash_of(sb_symbolizer *self, const sb_module *module) {
    const uint32_t known = self->hashes.count;
    const uint32_t id = sb_intern_add(&self->hashes, &module->serial, sizeof module->serial);
    if (id == SB_NONE) return 0;
    if (id == known) {
        char hash[SB_FILE_HASH_SIZE];
        sb_lookup_hash(module, hash);
        *sb_intern_value(&self->hashes, id) =
            sb_profile_add_string(&self->dictionary, sb_slice_of(hash));
    }
    return (uint32_t)*sb_intern_value(&self->hashes, id);
}

static uint32_t add_mapping(sb_symbolizer *self, const sb_module *module, uintptr_t address) {
    return sb_place_mapping(&self->dictionary, module, address,
                            self->hashes_files ? hash_of(self, module) : 0);
}

static uint32_t add_location(sb_symbolizer *self, const sb_module *module, sb_query *query) {
    sb_location location = {.address = query->address + module->image.bias};
    location.mapping = add_mapping(self, module, (uintptr_t)location.address);
    if (self->level != SB_SYMBOLS_NONE)
        sb_answer_to_lines(query, sb_module_path(module), &self->dictionary, &location);
    return sb_profile_add_location(&self->dictionary, &location);
}

static void remember(sb_symbolizer *self, const frame_key *key, int64_t location) {
    *sb_intern_value(&self->known, sb_intern_find(&self->known, key, sizeof *key)) = location;
}

static bool are_lines_due(const sb_symbolizer *self, uint64_t module_serial) {
    const bool is_last_chance = self->lines_until != SB_NEVER;
    return is_last_chance ||
           (!self->saves_lines_for_last && sb_line_schedule_allows(&self->schedule, module_serial));
}

static void resolve_batch(sb_symbolizer *self, const frame_key *keys, size_t count,
                          bool puts_off_lines) {
    const sb_module *module = sb_modules_of_frame(keys[0].frame);
    sb_batch batch = {sb_alloc(count, sizeof *batch.queries), count, &self->dictionary};
    if (!batch.queries) {
        self->dictionary.failed = true;
        return;
    }
    for (size_t i = 0; i < count; i++) sb_place_query(module, keys[i].frame, &batch.queries[i]);
    self->options.with_lines =
        self->level == SB_SYMBOLS_FULL && !puts_off_lines && sb_clock_now() < self->lines_until;
    if (self->level != SB_SYMBOLS_NONE) sb_lookup(module, &self->options, &batch);
    /* A reading that was cut short is made again. */
    if (self->level == SB_SYMBOLS_FULL && sb_clock_now() >= self->lines_until)
        puts_off_lines = true;
    for (size_t i = 0; i < count && !self->dictionary.failed; i++)
        remember(self, &keys[i],
                 add_location(self, module, &batch.queries[i]) + (puts_off_lines ? UNFINISHED : 0));
    sb_free(batch.queries);
}

static void resolve_in_module(sb_symbolizer *self, const frame_key *keys, size_t count) {
    const bool wants_lines = self->level == SB_SYMBOLS_FULL;
    const bool reads_lines = wants_lines && are_lines_due(self, keys->module_serial);
    sb_runtime_note(sb_module_path(sb_modules_of_frame(keys->frame)), count);
    const int64_t began = sb_own_cpu();
    for (size_t at = 0; at < count && !self->dictionary.failed; at += LARGEST_BATCH)
        resolve_batch(self, keys + at, SB_MIN(count - at, LARGEST_BATCH),
                      wants_lines && !reads_lines);
    if (reads_lines)
        sb_line_schedule_charge(&self->schedule, keys->module_serial, sb_own_cpu() - began);
}

/* Whether a frame that has been seen before must be looked up again. Says so only once. */
static bool is_sought_again(sb_symbolizer *self, uint32_t id, const frame_key *key) {
    int64_t *location = sb_intern_value(&self->known, id);
    const bool is_due =
        key->module_serial ? are_lines_due(self, key->module_serial) : sb_jit_has_names();
    if (*location < UNFINISHED || !is_due) return false;
    *location -= UNFINISHED;
    return true;
}

static void reset_cache(sb_symbolizer *self) {
    sb_profile_free(&self->dictionary);
    sb_intern_free(&self->known);
    sb_intern_free(&self->hashes);
    sb_line_schedule_shorten(&self->schedule);
    sb_profile_init(&self->dictionary);
    /* Viewers take the first mapping for the program. */
    const sb_module *program = sb_modules_program();
    if (program) add_mapping(self, program, program->image.start);
}

void sb_symbolizer_resolve(sb_symbolizer *self, const sb_frame *frames, size_t count) {
    if (self->known.count == 0 || self->dictionary.failed ||
        sb_profile_memory(&self->dictionary) + sb_intern_memory(&self->known) > CACHE_LIMIT)
        reset_cache(self);

    sb_buffer fresh = {0};
    for (size_t i = 0; i < count && !self->dictionary.failed; i++) {
        const frame_key key = key_of(frames[i]);
        const uint32_t before = self->known.count;
        const uint32_t id = sb_intern_add(&self->known, &key, sizeof key);
        if (id == SB_NONE || ((id == before || is_sought_again(self, id, &key)) &&
                              !sb_buffer_append(&fresh, &key, sizeof key)))
            self->dictionary.failed = true;
    }

    frame_key *keys = SB_ITEMS(&fresh, frame_key);
    const size_t key_count = SB_ITEM_COUNT(&fresh, frame_key);
    sb_sort(keys, key_count, sizeof *keys, by_module_and_address);
    for (size_t at = 0, run = 0; keys && at < key_count && !self->dictionary.failed; at += run) {
        run = 1;
        if (keys[at].module_serial == 0) {
            remember(self, &keys[at],
                     sb_place_without_module(&self->dictionary, keys[at].frame) +
                         (sb_frame_tag(keys[at].frame) == 0 ? UNFINISHED : 0));
            continue;
        }
        while (at + run < key_count && keys[at + run].module_serial == keys[at].module_serial)
            run++;
        resolve_in_module(self, keys + at, run);
    }
    sb_buffer_free(&fresh);
}

void sb_symbolizer_end_interval(sb_symbolizer *self) {
    sb_line_schedule_end_round(&self->schedule);
}

uint32_t sb_symbolizer_location(const sb_symbolizer *self, sb_frame frame) {
    const frame_key key = key_of(frame);
    const uint32_t id = sb_intern_find(&self->known, &key, sizeof key);
    return id == SB_NONE ? 0 : (uint32_t)*sb_intern_value(&self->known, id);
}

void sb_symbolizer_init(sb_symbolizer *self, sb_symbol_level level, size_t memory_limit,
                        const char *debug_directories) {
    memset(self, 0, sizeof *self);
    self->level = level;
    self->options.memory_limit = memory_limit;
    self->options.debug_directories = debug_directories;
    self->options.lines_until = &self->lines_until;
    self->lines_until = SB_NEVER;
}

void sb_symbolizer_free(sb_symbolizer *self) {
    sb_profile_free(&self->dictionary);
    sb_intern_free(&self->known);
    sb_intern_free(&self->hashes);
    sb_line_schedule_free(&self->schedule);
}
