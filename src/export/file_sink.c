/* Writes profiles to STACKBEAT_OUTPUT: one file for the whole run, or a directory with a file for
 * each interval. */
#include "base/counters.h"
#include "base/log.h"
#include "export/encode/for_file.h"
#include "export/output_name.h"
#include "export/retention.h"
#include "export/sink.h"
#include "os/clock.h"
#include "os/process.h"
#include "profile/copy.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#define WHOLE_RUN_LIMIT (16 * SB_MIB)
/* A whole run is encoded afresh for each write. One larger than this in memory is written only as
 * often as keeps to that many bytes a second, so the cost does not grow with it. */
#define ALWAYS_WRITTEN (128 * SB_KIB)
#define REWRITING_RATE (64 * SB_KIB)
#define MARKS_ARE_CHEAPER 2

static struct {
    const sb_config *config;
    char directory_path[SB_PATH_MAX];
    char name[SB_PATH_MAX];         /* of the whole run's file */
    char prefix[SB_FILE_NAME_SIZE]; /* of each interval's */
    bool is_directory;
    bool is_secondary; /* a helper or a child: it writes nothing until it has a sample */
    bool is_ward;
    bool has_pid_suffix;
    bool opens_late; /* a directory of its own, which must not be left empty */
    bool has_written[SB_KIND_COUNT];
    bool has_claimed;
    bool has_left_gap; /* among the intervals, which only the journal can fill */
    bool warned_of_overflow;
    int last_error;
    sb_directory directory;
    sb_retention retention;
    sb_profile whole_run[SB_KIND_COUNT];
    int64_t written_duration[SB_KIND_COUNT]; /* of that, as its file has it */
} sink;

static bool ever_wrote; /* in this run or an earlier one of the same program */

/* Kept until the sink is opened, which most forked children never come to. */
static sb_sink_setup pending;

static bool init(const sb_sink_setup *setup) {
    pending = *setup;
    return setup->config->output != NULL;
}

static void set_up(const sb_sink_setup *setup) {
    const sb_config *config = setup->config;
    memset(&sink, 0, sizeof sink);
    sink.config = config;
    sink.is_secondary = setup->is_child;
    sink.is_ward = setup->is_ward;
    const bool has_pid = sb_output_expand(config->output, sb_process_id(), sink.directory_path);
    char *name = sink.directory_path + (sb_base_name(sink.directory_path) - sink.directory_path);
    sink.is_directory = !name[0];
    sb_format(sink.name, sizeof sink.name, "%s", name);
    *name = '\0';
    sink.has_pid_suffix = setup->is_child && !has_pid;
    char elsewhere[SB_PATH_MAX];
    sb_output_directory(config->output, 0, elsewhere);
    sink.opens_late = strcmp(elsewhere, sink.directory_path) != 0;
    sb_output_prefix(config->service, sink.prefix);
    sink.retention = (sb_retention){sink.prefix, ".pb.gz", (uint64_t)config->output_limit,
                                    .counts_blocks = true};
}

static void report(int error) {
    if (error != 0)
        sb_log(error == sink.last_error ? SB_LOG_DEBUG : SB_LOG_ERROR,
               "cannot write profiles to %s%s (STACKBEAT_OUTPUT): %s", sink.directory_path,
               sink.name, sb_error_text(error));
    sink.last_error = error;
}

/* By the program that exec'd this one, or by a parent that has since ended. */
static bool was_written_in_our_lifetime(void) {
    char path[SB_PATH_MAX];
    sb_format(path, sizeof path, "%s%s", sink.directory_path, sink.name);
    const int64_t modified = ever_wrote ? 0 : sb_path_modified(path);
    return modified != 0 && modified <= sb_clock_unix() && modified > sb_process_birth();
}

static void take_hold(void) {
    const int error = sb_directory_open(&sink.directory, sink.directory_path, false);
    if (!sink.is_ward) report(error);
}

static void open_directory(void) {
    if (pending.config) set_up(&pending);
    pending.config = NULL;
    sink.directory = (sb_directory){.path = sink.directory_path, .held = SB_NO_FILE};
    if (!sink.opens_late) take_hold();
    if (sink.is_directory) return;
    /* Children claim the plain name too, so that it stays taken after their parent has gone. */
    const char *plain = sb_base_name(sink.config->output);
    const bool is_alone =
        sb_directory_claim(&sink.directory, plain) && !was_written_in_our_lifetime();
    if (!is_alone && !sink.has_claimed && strcmp(plain, sink.name) == 0)
        sink.has_pid_suffix = sink.is_secondary = true;
    sink.has_claimed = true;
}

static void hold(void) {
    if (!sink.opens_late) return;
    sink.opens_late = false;
    take_hold();
}

static bool is_barred(void) {
    char name[SB_FILE_NAME_SIZE];
    sb_format(name, sizeof name, ".%" PRId64 SB_TEMPORARY_SUFFIX, sb_process_id());
    hold();
    const int error = sb_directory_write(&sink.directory, name, &(sb_buffer){0});
    if (error == 0) sb_directory_remove(&sink.directory, name);
    return error != 0;
}

static void close_directory(void) {
    sb_directory_close(&sink.directory);
}

static void finish(void) {
    close_directory();
    for (size_t kind = 0; kind < SB_KIND_COUNT; kind++) sb_profile_free(&sink.whole_run[kind]);
}

static int write_profile(const char *name, const sb_profile *profile, const sb_identity *identity) {
    sb_buffer bytes = {0};
    const bool encoded = sb_encode_for_file(profile, identity, sink.config->format, &bytes);
    hold();
    const int error = encoded ? sb_directory_write(&sink.directory, name, &bytes) : ENOMEM;
    if (error == 0 && profile != &sink.whole_run[profile->kind])
        sb_retention_enforce(&sink.retention, &sink.directory, bytes.size);
    sb_buffer_free(&bytes);
    return error;
}

/* A process may have died between writing the file and telling its journal. */
static int write_interval(const sb_offer *offer) {
    char name[SB_FILE_NAME_SIZE];
    sb_output_interval_name(offer->profile, offer->identity, sink.config->format == SB_FORMAT_OTLP,
                            name);
    sb_file earlier = SB_NO_FILE;
    if (offer->is_recovered) sb_directory_open_file(&sink.directory, name, &earlier);
    sb_file_close(earlier);
    return earlier == SB_NO_FILE ? write_profile(name, offer->profile, offer->identity) : 0;
}

static void name_whole_run(sb_kind kind, char out[SB_PATH_MAX]) {
    char suffix[SB_OUTPUT_SUFFIX_SIZE];
    sb_output_suffix(kind, sink.config->profiles, sink.has_pid_suffix ? sb_process_id() : 0,
                     suffix);
    sb_format(out, SB_PATH_MAX, "%s%s", sink.name, suffix);
}

static sb_profile *add_to_whole_run(const sb_profile *profile) {
    sb_profile *total = &sink.whole_run[profile->kind];
    if (total->strings.count == 0) sb_profile_init(total);
    if (!sb_profile_accumulate(total, profile, WHOLE_RUN_LIMIT) && !sink.warned_of_overflow) {
        sink.warned_of_overflow = true;
        sb_log(SB_LOG_WARN,
               "%s has too many distinct stacks, so new ones show as " SB_OVERFLOW_FRAME
               "; a directory as STACKBEAT_OUTPUT keeps them all",
               sink.name);
    }
    if (!total->failed) return total;
    /* What it holds is sound; it lacks only the rest of this interval. */
    total->failed = false;
    if (total->spans.count == 0) sb_profile_free(total);
    return NULL;
}

static bool can_wait(const sb_profile *total) {
    const int64_t waited = total->duration - sink.written_duration[total->kind];
    return sb_profile_memory(total) + total->timeline.marks.size / MARKS_ARE_CHEAPER >
           ALWAYS_WRITTEN + (uint64_t)(waited / SB_MILLISECOND) * REWRITING_RATE / 1000;
}

static bool conclude(const sb_offer *offer, int error) {
    if (error == EACCES && offer->has_proxy) {
        sink.has_left_gap = sink.is_directory;
        return false;
    }
    sb_count(error == 0 ? STACKBEAT_PROFILES_SENT : STACKBEAT_PROFILES_FAILED);
    report(error);
    return error == 0 && !sink.has_left_gap;
}

static bool take(const sb_offer *offer) {
    if (offer->is_recovered) return conclude(offer, write_interval(offer));
    const sb_profile *profile = offer->profile;
    const bool is_first = !sink.has_written[profile->kind];
    if (offer->is_blank && sink.is_directory) return true;
    if (is_first && sink.is_secondary && profile->samples.count == 0) return true;
    int error = ENOMEM;
    const sb_profile *total = NULL;
    if (sink.is_directory) {
        error = write_interval(offer);
    } else if ((total = add_to_whole_run(profile))) {
        if (!is_first && !offer->is_awaited && can_wait(total)) return false;
        char name[SB_PATH_MAX];
        name_whole_run(profile->kind, name);
        sink.written_duration[profile->kind] = total->duration;
        error = write_profile(name, total, offer->identity);
    }
    ever_wrote = sink.has_written[profile->kind] = true;
    return conclude(offer, error);
}

const sb_sink sb_file_sink = {.init = init,
                              .open = open_directory,
                              .close = close_directory,
                              .is_barred = is_barred,
                              .finish = finish,
                              .take = take,
                              .hold = hold};
