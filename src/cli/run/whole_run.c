#include "cli/run/whole_run.h"

#include "cli/read/reload.h"
#include "export/encode/for_file.h"
#include "export/output_name.h"
#include "journal/recovery.h"
#include "profile/copy.h"

#include <errno.h>

/* A file's end is a sum of durations, and a piece's start a reading of another clock. */
#define CLOCKS_DIFFER (5 * SB_MILLISECOND)

static int64_t end_of(const sb_profile *profile) {
    return profile->start + profile->duration;
}

static bool has_recovered_samples(const sb_profile *profile) {
    const sb_slice key = sb_slice_of(SB_RECOVERED_LABEL);
    return sb_intern_find(&profile->strings, key.start, key.length) != SB_NONE;
}

/* The process may have died between writing the file and telling its journal. */
static bool covers(const sb_profile *file, const sb_profile *piece) {
    return !has_recovered_samples(file) && file->start <= piece->start &&
           piece->start + SB_MAX(piece->duration / 2, CLOCKS_DIFFER) < end_of(file);
}

static int write_to(const sb_run *run, const char *path, const sb_profile *profile,
                    const sb_identity *identity) {
    char parent[SB_PATH_MAX];
    sb_format(parent, sizeof parent, "%.*s", (int)(sb_base_name(path) - path), path);
    sb_directory directory = {.path = parent, .held = SB_NO_FILE};
    sb_buffer bytes = {0};
    const bool is_encoded = sb_encode_for_file(profile, identity, run->config.format, &bytes);
    const int error =
        is_encoded ? sb_directory_write(&directory, sb_base_name(path), &bytes) : ENOMEM;
    sb_buffer_free(&bytes);
    return error;
}

/* What a process left at an exec comes before its file. */
static int merge(const sb_run *run, const char *path, const sb_profile *file,
                 const sb_offer *offer) {
    const sb_profile *piece = offer->profile;
    if (!offer->is_of_helpers && covers(file, piece)) return 0;
    const bool is_later = piece->start >= SB_MAX(file->start, end_of(file) - CLOCKS_DIFFER);
    sb_profile total;
    sb_profile_init(&total);
    total.has_times = file->has_times;
    sb_profile_accumulate(&total, is_later ? file : piece, SIZE_MAX);
    sb_profile_accumulate(&total, is_later ? piece : file, SIZE_MAX);
    total.start = SB_MIN(file->start, piece->start);
    total.duration = SB_MAX(end_of(file), end_of(piece)) - total.start;
    const int error = write_to(run, path, &total, offer->identity);
    sb_profile_free(&total);
    return error;
}

static void name_file(const sb_run *run, const sb_offer *offer, bool with_id,
                      char out[SB_PATH_MAX]) {
    const int64_t id = offer->identity->process_id;
    char stem[SB_PATH_MAX];
    char suffix[SB_OUTPUT_SUFFIX_SIZE];
    const bool has_id = sb_output_expand(run->outputs.pattern, id, stem);
    sb_output_suffix(offer->profile->kind, run->config.profiles, with_id && !has_id ? id : 0,
                     suffix);
    sb_format(out, SB_PATH_MAX, "%s%s", stem, suffix);
}

int sb_whole_run_add(const sb_run *run, const sb_offer *offer) {
    const bool is_first_process = offer->identity->process_id == run->child.id;
    char path[SB_PATH_MAX];
    char vacant[SB_PATH_MAX] = "";
    for (int with_id = 1; with_id >= 0; with_id--) {
        name_file(run, offer, with_id, path);
        if (!sb_outputs_is_new(&run->outputs, path)) {
            if (with_id || is_first_process) sb_format(vacant, sizeof vacant, "%s", path);
            continue;
        }
        sb_profile file;
        const bool is_its_own =
            sb_profile_reload(path, offer->profile->kind, &file) == offer->identity->process_id;
        const int error = is_its_own ? merge(run, path, &file, offer) : 0;
        sb_profile_free(&file);
        if (is_its_own) return error;
    }
    if (!is_first_process && offer->profile->samples.count == 0) return 0;
    return vacant[0] ? write_to(run, vacant, offer->profile, offer->identity) : EEXIST;
}
