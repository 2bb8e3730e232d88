#include "cli/read/files.h"

#include "base/text.h"
#include "cli/terminal.h"
#include "export/output_name.h"
#include "journal/format.h"
#include "os/file.h"
#include "os/process.h"

#include <string.h>

static void add(sb_files *files, const char *directory, const char *name, bool may_be_foreign) {
    const sb_input input = {sb_arena_format(&files->memory, "%s%s", directory, name),
                            .may_be_foreign = may_be_foreign};
    const bool is_journal = sb_ends_with(name, SB_JOURNAL_SUFFIX);
    if (!input.path ||
        !sb_buffer_append(is_journal ? &files->journals : &files->inputs, &input, sizeof input))
        files->memory.failed = true;
}

void sb_files_add(sb_files *files, const char *directory, const char *name) {
    add(files, directory, name, false);
}

typedef struct listing {
    sb_files *files;
    char directory[SB_PATH_MAX];
} listing;

/* In any letter case, and with what the file sink may append. */
static bool has_ending(const char *name, const char *ending) {
    for (; (name = strchr(name, '.')); name++) {
        sb_slice rest = sb_slice_of(name);
        if (sb_slice_skip(&rest, ending) && sb_is_output_suffix(rest.start)) return true;
    }
    return false;
}

static void add_if_profile(void *context, const sb_directory_entry *entry) {
    static const char *const shared_endings[] = {".prof", ".pb", ".prof.gz", ".pprof.gz"};
    listing *self = context;
    bool may_be_one = false;
    for (size_t i = 0; i < SB_COUNT_OF(shared_endings); i++)
        may_be_one = may_be_one || has_ending(entry->name, shared_endings[i]);
    if (may_be_one || has_ending(entry->name, ".pb.gz") || has_ending(entry->name, ".pprof") ||
        sb_is_journal_name(entry->name))
        add(self->files, self->directory, entry->name,
            may_be_one || sb_is_journal_name(entry->name));
    else
        self->files->skipped += entry->name[0] != '.';
}

bool sb_files_add_operand(sb_files *files, const char *path) {
    if (strcmp(path, SB_STANDARD_INPUT) == 0 || sb_path_kind_of(path) != SB_PATH_DIRECTORY) {
        sb_files_add(files, "", path);
        return true;
    }
    const size_t before = files->inputs.size + files->journals.size;
    const size_t skipped_before = files->skipped;
    listing found = {.files = files};
    sb_format(found.directory, sizeof found.directory, "%s%s", path,
              sb_ends_with(path, "/") ? "" : "/");
    sb_directory directory = {.path = path, .held = SB_NO_FILE};
    const int error = sb_directory_list(&directory, add_if_profile, &found);
    const bool has_any = files->inputs.size + files->journals.size > before;
    if (error != 0)
        sb_say("error: cannot list %s: %s", path, sb_error_text(error));
    else if (!has_any)
        sb_say("error: %s has no *.pb.gz, *.pprof, *.prof or *.pb files, and no journal; skipped "
               "%zu others",
               path, files->skipped - skipped_before);
    return error == 0 && has_any;
}

void sb_files_free(sb_files *files) {
    sb_buffer_free(&files->inputs);
    sb_buffer_free(&files->journals);
    sb_arena_free(&files->memory);
}
