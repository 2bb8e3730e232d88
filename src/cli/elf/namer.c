#include "cli/read/namer.h"

#include "base/sort.h"
#include "cli/terminal.h"
#include "symbol/answer.h"
#include "symbol/elf/debug_file.h"

#include <stdlib.h>
#include <string.h>

#define MOST_MODULES 4096
#define LARGEST_BATCH ((size_t)16384)
#define MOST_SEGMENTS 64

typedef struct module {
    uint32_t path, debug_path; /* in the dictionary */
    bool is_sought, has_nameless, is_missed;
} module;

typedef struct place_key {
    uint64_t module, size, file_offset, distance;
} place_key;

typedef struct question {
    uint64_t address; /* as the file numbers it */
    uint32_t place;
} question;

static const _Atomic int64_t no_deadline = SB_NEVER;

const char *sb_namer_problem(void) {
    return NULL;
}

/* Code without a build id is kept under its path, to be missed by name. */
static sb_slice identity_of(const sb_code_place *place) {
    return sb_slice_of(place->build_id[0] ? place->build_id : place->path);
}

static place_key key_of(uint32_t id, const sb_code_place *place) {
    return (place_key){id, place->limit - place->start, place->file_offset,
                       place->address - place->start};
}

void sb_namer_want(sb_namer *self, const sb_code_place *place, bool is_nameless) {
    const sb_slice identity = identity_of(place);
    if (self->dictionary.strings.count == 0) sb_profile_init(&self->dictionary);
    if (identity.length == 0 || identity.length >= SB_PATH_MAX ||
        self->build_ids.count == MOST_MODULES || !sb_buffer_reserve(&self->modules, sizeof(module)))
        return;
    const uint32_t id = sb_intern_add(&self->build_ids, identity.start, identity.length);
    if (id == SB_NONE) return;
    if (id == SB_ITEM_COUNT(&self->modules, module))
        sb_buffer_append(
            &self->modules,
            &(module){.path = sb_profile_add_string(&self->dictionary, sb_slice_of(place->path))},
            sizeof(module));
    SB_ITEMS(&self->modules, module)[id].has_nameless |= is_nameless;
    const place_key key = key_of(id, place);
    sb_intern_add(&self->places, &key, sizeof key);
}

/* A debug file keeps its segments' addresses and sizes, but not their offsets. The mapping is the
 * whole pages of one of them, by a page size that the profile does not give. */
static bool find_start(const sb_elf *elf, const place_key *key, uint64_t *out) {
    bool is_near = false;
    for (size_t i = 0; i < SB_MIN(elf->header.e_phnum, MOST_SEGMENTS); i++) {
        ElfW(Phdr) segment;
        if (!sb_file_read_at(elf->file, elf->header.e_phoff + i * sizeof segment, &segment,
                             sizeof segment) ||
            segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
            continue;
        for (uint64_t page = 4 * SB_KIB; page <= 64 * SB_KIB; page *= 4) {
            const uint64_t start = segment.p_vaddr & ~(page - 1);
            if (((segment.p_vaddr + segment.p_memsz + page - 1) & ~(page - 1)) - start != key->size)
                continue;
            *out = start;
            return true;
        }
        /* Another profiler's mapping may be only a part of the segment. */
        if (is_near || segment.p_filesz != segment.p_memsz ||
            key->file_offset + key->distance - segment.p_offset >= segment.p_filesz)
            continue;
        *out = key->file_offset - segment.p_offset + segment.p_vaddr;
        is_near = true;
    }
    return is_near;
}

static int by_address(const void *left, const void *right) {
    const uint64_t a = ((const question *)left)->address;
    const uint64_t b = ((const question *)right)->address;
    return (a > b) - (a < b);
}

static void answer(sb_namer *self, const sb_module *code, const sb_lookup_options *options,
                   const question *questions, size_t count) {
    sb_batch batch = {calloc(count, sizeof(sb_query)), count, &self->dictionary};
    if (!batch.queries) return;
    for (size_t i = 0; i < count; i++) batch.queries[i].address = questions[i].address;
    sb_lookup(code, options, &batch);
    for (size_t i = 0; i < count; i++) {
        if (!batch.queries[i].symbol && !batch.queries[i].frames[0].name) continue;
        sb_location location = {0};
        sb_answer_to_lines(&batch.queries[i], code->image.path, &self->dictionary, &location);
        *sb_intern_value(&self->places, questions[i].place) =
            sb_profile_add_location(&self->dictionary, &location);
    }
    free(batch.queries);
}

static void resolve_with(sb_namer *self, uint32_t id, const sb_module *code,
                         const sb_lookup_options *options, const sb_elf *elf) {
    sb_buffer list = {0};
    for (uint32_t place = self->resolved; place < self->places.count; place++) {
        const place_key *key = sb_intern_key(&self->places, place, NULL);
        uint64_t start = 0;
        if (key->module == id && find_start(elf, key, &start))
            sb_buffer_append(&list, &(question){start + key->distance, place}, sizeof(question));
    }
    const size_t count = SB_ITEM_COUNT(&list, question);
    sb_sort(list.data, count, sizeof(question), by_address);
    for (size_t at = 0; at < count; at += LARGEST_BATCH)
        answer(self, code, options, SB_ITEMS(&list, question) + at,
               SB_MIN(count - at, LARGEST_BATCH));
    sb_buffer_free(&list);
}

static void resolve_module(sb_namer *self, uint32_t id, const sb_lookup_options *options) {
    module *known = &SB_ITEMS(&self->modules, module)[id];
    const char *identity = sb_intern_key(&self->build_ids, id, NULL);
    char path[SB_PATH_MAX];
    sb_format(path, sizeof path, "%s", sb_profile_string(&self->dictionary, known->path));
    sb_module code = {.image.path = path, .file = SB_NO_FILE};
    sb_debug_file file = {0};
    code.image.build_id_size = sb_hex_decode(identity, code.image.build_id, SB_BUILD_ID_MAX);
    const bool has_id = code.image.build_id_size > 0;
    if (known->debug_path)
        sb_debug_file_open(&code, sb_profile_string(&self->dictionary, known->debug_path), &file);
    else if (has_id && !known->is_sought && sb_debug_file_find(&code, &(sb_elf){0}, options, &file))
        known->debug_path = sb_profile_add_string(&self->dictionary, sb_slice_of(file.path));
    known->is_sought = true;
    code.image.path = file.path;
    if (file.elf.sections) resolve_with(self, id, &code, options, &file.elf);
    sb_debug_file_close(&file);
    if (known->debug_path || !known->has_nameless || known->is_missed) return;
    known->is_missed = true;
    if (has_id)
        sb_say("warning: found no debug file for %s, whose build id is %s", path, identity);
    else
        sb_say("warning: %s has no build id to find its debug file by; link it with --build-id",
               path);
}

void sb_namer_resolve(sb_namer *self) {
    const sb_lookup_options options = {.with_lines = true,
                                       .memory_limit = SIZE_MAX,
                                       .debug_directories = self->directories,
                                       .lines_until = &no_deadline,
                                       .is_afterwards = true,
                                       .fetch = self->fetch};
    for (uint32_t id = 0; self->resolved < self->places.count && id < self->build_ids.count; id++)
        resolve_module(self, id, &options);
    self->resolved = self->places.count;
}

bool sb_namer_find(const sb_namer *self, const sb_code_place *place, sb_location *out) {
    const sb_slice identity = identity_of(place);
    const place_key key =
        key_of(sb_intern_find(&self->build_ids, identity.start, identity.length), place);
    const uint32_t id = sb_intern_find(&self->places, &key, sizeof key);
    const uint32_t location = id == SB_NONE ? 0 : (uint32_t)*sb_intern_value(&self->places, id);
    if (location) sb_profile_location(&self->dictionary, location, out);
    return location != 0;
}

void sb_namer_free(sb_namer *self) {
    sb_profile_free(&self->dictionary);
    sb_intern_free(&self->build_ids);
    sb_buffer_free(&self->modules);
    sb_intern_free(&self->places);
}
