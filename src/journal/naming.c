#include "journal/naming.h"

#include "base/alloc.h"
#include "base/sort.h"
#include "code/module_file.h"
#include "os/clock.h"
#include "os/kept_file.h"
#include "symbol/answer.h"

#include <string.h>

#define LARGEST_BATCH ((size_t)4096)
#define MOST_MAPPINGS 4096

typedef struct question {
    uint64_t address; /* as the file numbers it */
    uint32_t mapping, location;
} question;

typedef struct namer {
    sb_replayed *interval;
    const sb_journal_naming *naming;
    uint32_t *answers; /* by location */
} namer;

static int by_mapping_and_address(const void *left, const void *right) {
    const question *a = left;
    const question *b = right;
    if (a->mapping != b->mapping) return a->mapping < b->mapping ? -1 : 1;
    return (a->address > b->address) - (a->address < b->address);
}

/* A process has one reader of journals. */
static const sb_image *sought;
static const sb_module *found;

static void compare_build(sb_module *module) {
    if (module->image.build_id_size == sought->build_id_size &&
        memcmp(module->image.build_id, sought->build_id, sought->build_id_size) == 0)
        found = module;
}

static const sb_module *own_module_like(const sb_image *image) {
    sought = image;
    found = NULL;
    if (image->build_id_size > 0) sb_modules_visit_permanent(compare_build);
    sought = NULL;
    return found;
}

/* The lookup compares the build id. Unless the file may be read, the module has no path, and only a
 * debug file can name it. */
static void open_module(const namer *self, uint32_t mapping, char path[SB_PATH_MAX],
                        sb_module *out) {
    const sb_profile *dictionary = &self->interval->dictionary;
    const char *named =
        sb_profile_string(dictionary, sb_profile_mapping(dictionary, mapping)->path);
    const sb_file_signs *signs = &SB_ITEMS(&self->interval->signs, sb_file_signs)[mapping];
    sb_file file = SB_NO_FILE;
    const sb_journal_naming *naming = self->naming;
    if (named[0] != '/' || !sb_path_absolute(named, true, path)) return;
    if (naming->program && strcmp(path, naming->program) == 0) out->is_foreign = false;
    if (sb_module_open_related(out, path, &file) != 0) return;
    if (out->image.build_id_size == 0 && sb_file_modified(file) != signs->modified) {
        sb_file_close(file);
        return;
    }
    out->image.path = path;
    out->image.witnesses[0].value = signs->witness;
    out->file = file;
}

static void answer(namer *self, const sb_module *module, uint32_t mapping,
                   const question *questions, size_t count) {
    sb_profile *dictionary = &self->interval->dictionary;
    sb_batch batch = {sb_alloc(count, sizeof *batch.queries), count, dictionary};
    if (!batch.queries) {
        dictionary->failed = true;
        return;
    }
    sb_lookup_options options = self->naming->options;
    options.is_afterwards = true;
    options.with_lines =
        self->naming->level == SB_SYMBOLS_FULL && sb_clock_now() < *options.lines_until;
    for (size_t i = 0; i < count; i++) batch.queries[i].address = questions[i].address;
    if (module) sb_lookup(module, &options, &batch);
    for (size_t i = 0; i < count; i++) {
        sb_location location;
        sb_profile_location(dictionary, questions[i].location, &location);
        location.mapping = mapping;
        if (self->naming->level == SB_SYMBOLS_NONE) location.line_count = 0;
        if (module && (batch.queries[i].symbol || batch.queries[i].frames[0].name))
            sb_answer_to_lines(&batch.queries[i], module->image.path, dictionary, &location);
        self->answers[questions[i].location] = sb_profile_add_location(dictionary, &location);
    }
    sb_free(batch.queries);
}

static void name_mapping(namer *self, const question *questions, size_t count) {
    sb_profile *dictionary = &self->interval->dictionary;
    sb_mapping mapping = *sb_profile_mapping(dictionary, questions->mapping);
    char path[SB_PATH_MAX];
    /* The tag says that the file may change under us. */
    sb_module other = {.image.path = "",
                       .tag = 1,
                       .is_foreign = !self->naming->trusts_all_files,
                       .file = SB_NO_FILE};
    other.image.build_id_size = sb_hex_decode(sb_profile_string(dictionary, mapping.build_id),
                                              other.image.build_id, SB_BUILD_ID_MAX);
    const sb_module *module = own_module_like(&other.image);
    if (!module) open_module(self, questions->mapping, path, &other);
    if (!module && (other.image.build_id_size > 0 || other.file != SB_NO_FILE)) module = &other;
    if (module && self->naming->hashes_files) {
        char hash[SB_FILE_HASH_SIZE];
        sb_lookup_hash(module, hash);
        mapping.file_hash = sb_profile_add_string(dictionary, sb_slice_of(hash));
    }
    if (self->naming->level == SB_SYMBOLS_NONE) module = NULL;
    const uint32_t id = sb_profile_add_mapping(dictionary, &mapping);
    for (size_t at = 0; at < count && !dictionary->failed; at += LARGEST_BATCH)
        answer(self, module, id, questions + at, SB_MIN(count - at, LARGEST_BATCH));
    sb_file_close(other.file);
}

void sb_replayed_name(sb_replayed *interval, const sb_journal_naming *naming, sb_buffer *out) {
    sb_profile *dictionary = &interval->dictionary;
    const uint32_t known = dictionary->locations.count;
    namer self = {interval, naming, sb_buffer_extend(out, known * sizeof(uint32_t))};
    question *questions = sb_alloc(known, sizeof *questions);
    if (!self.answers || !questions) dictionary->failed = true;
    size_t count = 0;
    for (uint32_t id = 0; self.answers && questions && id < known; id++) {
        sb_location location;
        sb_profile_location(dictionary, id, &location);
        self.answers[id] = id;
        /* Journals are written on Linux, and only its reader knows their files. */
        if (location.mapping == 0 || location.mapping > MOST_MAPPINGS ||
            sb_lookup_build_id_kind != SB_GNU_BUILD_ID)
            continue;
        const uint64_t bias = sb_profile_mapping(dictionary, location.mapping)->bias;
        questions[count++] = (question){location.address - bias, location.mapping, id};
    }
    sb_sort(questions, count, sizeof *questions, by_mapping_and_address);
    for (size_t at = 0, run = 1; at < count && !dictionary->failed; at += run) {
        for (run = 1; at + run < count && questions[at + run].mapping == questions[at].mapping;)
            run++;
        name_mapping(&self, questions + at, run);
    }
    sb_free(questions);
}
