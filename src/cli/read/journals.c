#include "cli/read/journals.h"

#include "cli/terminal.h"
#include "export/encode/for_file.h"
#include "export/output_name.h"
#include "journal/recovery.h"
#include "os/kept_file.h"
#include "os/process.h"

#include <errno.h>

static bool add_profile(void *context, sb_route route, const sb_offer *offer) {
    (void)route;
    sb_files *files = context;
    char name[SB_FILE_NAME_SIZE];
    sb_output_interval_name(offer->profile, offer->identity, false, name);
    sb_buffer bytes = {0};
    sb_input input = {sb_arena_format(&files->memory, "%s", name), .may_be_foreign = false};
    if (sb_encode_for_file(offer->profile, offer->identity, SB_FORMAT_PPROF, &bytes))
        input.contents =
            (sb_slice){sb_arena_text(&files->memory, (char *)bytes.data, bytes.size), bytes.size};
    sb_buffer_free(&bytes);
    return input.path && input.contents.start &&
           sb_buffer_append(&files->inputs, &input, sizeof input);
}

static bool read_journal(sb_files *files, const sb_input *journal) {
    const char *path = journal->path;
    const sb_config settings = {.symbol_memory = INT64_MAX,
                                .debug_directories = SB_DEBUG_DIRECTORY};
    sb_recovery how = {1U << SB_BY_FILE, add_profile, files,
                       .naming = sb_journal_naming_for(&settings, NULL)};
    sb_file file = SB_NO_FILE;
    sb_buffer bytes = {0};
    int error = sb_file_open(path, &file);
    if (error == 0) error = sb_file_read_all(file, SB_JOURNAL_LIMIT, &bytes);
    how.naming.trusts_all_files = error == 0 && sb_file_is_from_equal(file);
    sb_file_close(file);
    const char *problem = error == 0 ? sb_journal_read(&bytes, &how) : NULL;
    sb_buffer_free(&bytes);
    if (error == EFBIG) problem = "is larger than any journal";
    /* One that was listed may have been exported and deleted since, or torn by a power cut. */
    const bool is_skipped = journal->may_be_foreign && (problem || error == ENOENT);
    if (problem)
        sb_say("%s: %s %s", is_skipped ? "warning: skipped 1 file" : "error", path, problem);
    else if (error != 0 && !is_skipped)
        sb_say("error: cannot read %s: %s", path, sb_error_text(error));
    return is_skipped || (error == 0 && !problem);
}

bool sb_files_read_journals(sb_files *files) {
    const size_t count = SB_ITEM_COUNT(&files->journals, sb_input);
    files->journals.size = 0;
    for (size_t i = 0; i < count; i++)
        if (!read_journal(files, &SB_ITEMS(&files->journals, sb_input)[i])) return false;
    if (count == 0 || sb_files_count(files) > 0) return true;
    sb_say("error: the journal%s no samples that have not been exported",
           count == 1 ? " has" : "s have");
    return false;
}
