#include "cli/run/outputs.h"

#include "base/text.h"
#include "cli/system.h"
#include "export/output_name.h"
#include "os/clock.h"
#include "os/file.h"

#include <inttypes.h>
#include <string.h>

/* A process claims the name only a moment after its fork. */
#define CLAIM_DELAY (50 * SB_MILLISECOND)
#define CHILDREN_PATIENCE (2 * SB_SECOND)

typedef struct search {
    sb_outputs *outputs;
    char directory[SB_PATH_MAX];
    sb_files *found; /* NULL before the run */
} search;

static bool matches(const char *pattern, const char *name) {
    if (!pattern[0])
        return strncmp(name, "stackbeat.", strlen("stackbeat.")) == 0 &&
               sb_ends_with(name, ".pb.gz");
    for (; *pattern; pattern++) {
        const bool is_pid = pattern[0] == '%' && pattern[1] == 'p';
        const size_t length = is_pid ? strspn(name, "0123456789") : *name == *pattern;
        if (length == 0) return false;
        name += length;
        pattern += is_pid || (pattern[0] == '%' && pattern[1] == '%');
    }
    return sb_is_output_suffix(name);
}

static void visit(void *context, const sb_directory_entry *entry) {
    search *self = context;
    sb_intern *before = &self->outputs->before;
    if (!matches(sb_base_name(self->outputs->pattern), entry->name)) return;
    const uint32_t id = sb_intern_add(before, entry->name, strlen(entry->name));
    const bool is_new = id == SB_NONE || *sb_intern_value(before, id) != entry->modified;
    if (id != SB_NONE) *sb_intern_value(before, id) = entry->modified;
    if (self->found && is_new) sb_files_add(self->found, self->directory, entry->name);
}

static void list(sb_outputs *outputs, int64_t id, sb_files *found) {
    search self = {.outputs = outputs, .found = found};
    sb_output_directory(outputs->pattern, id, self.directory);
    sb_directory directory = {.path = self.directory, .held = SB_NO_FILE};
    if (sb_path_kind_of(self.directory) == SB_PATH_DIRECTORY)
        sb_directory_list(&directory, visit, &self);
}

void sb_outputs_remember(sb_outputs *outputs, const char *pattern) {
    *outputs = (sb_outputs){.pattern = pattern};
    list(outputs, 0, NULL);
}

bool sb_outputs_await(const sb_outputs *outputs) {
    char directory[SB_PATH_MAX];
    sb_output_directory(outputs->pattern, 0, directory);
    const int64_t deadline = sb_clock_now() + CHILDREN_PATIENCE;
    sb_sleep(CLAIM_DELAY);
    while (sb_directory_name_is_used(directory, sb_base_name(outputs->pattern))) {
        if (sb_clock_now() >= deadline) return false;
        sb_sleep(10 * SB_MILLISECOND);
    }
    return true;
}

bool sb_outputs_is_new(const sb_outputs *outputs, const char *path) {
    const char *name = sb_base_name(path);
    const uint32_t id = sb_intern_find(&outputs->before, name, strlen(name));
    const int64_t modified = sb_path_modified(path);
    return modified != 0 && (id == SB_NONE || *sb_intern_value(&outputs->before, id) != modified);
}

void sb_outputs_collect(sb_outputs *outputs, int64_t id, sb_files *out) {
    list(outputs, id, out);
}

typedef struct sweep {
    sb_directory directory;
    char prefix[32];
} sweep;

static void remove_if_unfinished(void *context, const sb_directory_entry *entry) {
    sweep *self = context;
    if (strncmp(entry->name, self->prefix, strlen(self->prefix)) == 0 &&
        sb_ends_with(entry->name, SB_TEMPORARY_SUFFIX))
        sb_directory_remove(&self->directory, entry->name);
}

void sb_outputs_sweep(const sb_outputs *outputs, int64_t id) {
    char path[SB_PATH_MAX];
    if (!outputs->pattern) return;
    sb_output_directory(outputs->pattern, id, path);
    sweep self = {.directory = {.path = path, .held = SB_NO_FILE}};
    sb_format(self.prefix, sizeof self.prefix, ".%" PRId64 ".", id);
    if (sb_path_kind_of(path) == SB_PATH_DIRECTORY)
        sb_directory_list(&self.directory, remove_if_unfinished, &self);
}

void sb_outputs_free(sb_outputs *outputs) {
    sb_intern_free(&outputs->before);
}
