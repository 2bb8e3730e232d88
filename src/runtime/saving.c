#include "runtime/saving.h"

#include "base/log.h"
#include "base/sync.h"
#include "export/encode/for_file.h"
#include "export/output_name.h"
#include "os/process.h"
#include "serve/recent.h"

#include <errno.h>
#include <string.h>

typedef enum stage { IDLE, ORDERED, GATHERED } stage;

static _Atomic stage present;
static _Atomic int64_t has_room_from; /* in the budget */
static struct order {
    char path[SB_PATH_MAX];
    int64_t duration;
    sb_tallies tallies;
} order;

/* By the numbers of orders, which go on rising across runs. */
static unsigned last_ordered;
static sb_progress finished;
static atomic_uint last_failed;

void sb_saving_reset(void) {
    present = IDLE;
    has_room_from = 0;
}

static stackbeat_status refuse(stackbeat_status status, const char *reason) {
    sb_log(SB_LOG_ERROR, "cannot save the recent past: %s", reason);
    return status;
}

stackbeat_status sb_saving_order(const sb_config *config, const char *path, int64_t duration,
                                 unsigned *number) {
    if (!sb_config_recent(config)) return refuse(STACKBEAT_ERR_STATE, SB_NO_RECENT_PAST);
    if (!path[0] || duration == 0)
        return refuse(STACKBEAT_ERR_INVALID, "that needs a path, and a length above 0");
    if (present != IDLE) return refuse(STACKBEAT_ERR_STATE, "an earlier call is still at it");
    if (sb_clock_now() < has_room_from)
        return refuse(
            STACKBEAT_ERR_STATE,
            "earlier calls have used up STACKBEAT_BUDGET; there is room again within 5 s");
    if (sb_slice_is_among(sb_slice_of(strrchr(path, '.')), ".html .htm .folded"))
        return refuse(
            STACKBEAT_ERR_INVALID,
            "it is saved as a profile, from which \"stackbeat report\" makes pages and text");
    char expanded[SB_PATH_MAX];
    sb_output_expand(path, sb_process_id(), expanded);
    if (strlen(path) >= SB_PATH_MAX - SB_FILE_NAME_SIZE ||
        !sb_path_absolute(expanded, false, order.path))
        return refuse(STACKBEAT_ERR_INVALID, "the path is too long, or its directory is gone");
    order.duration = duration;
    *number = ++last_ordered;
    present = ORDERED;
    return STACKBEAT_OK;
}

stackbeat_status sb_saving_await(unsigned number, int64_t deadline) {
    if (sb_progress_wait(&finished, number, deadline))
        return last_failed == number ? STACKBEAT_ERR_UNDELIVERED : STACKBEAT_OK;
    sb_log(SB_LOG_ERROR, "the recent past was not saved in time, and may be later");
    return STACKBEAT_ERR_UNDELIVERED;
}

void sb_saving_wait_until(int64_t time) {
    has_room_from = time;
}

bool sb_saving_is_due(void) {
    return present == ORDERED;
}

void sb_saving_gather(const sb_books *books, const sb_config *config) {
    sb_books_catch_up(books);
    const sb_tallies open = sb_books_preview(books);
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++)
        if (config->profiles & SB_KIND_BIT(kind))
            order.tallies.of[kind] = sb_recent_tally(kind, order.duration, &open);
    present = GATHERED;
}

static int write_file(const sb_profile *profile, const sb_identity *identity,
                      const sb_config *config) {
    char parent[SB_PATH_MAX];
    char name[SB_PATH_MAX];
    char suffix[SB_OUTPUT_SUFFIX_SIZE];
    const char *base = sb_base_name(order.path);
    sb_format(parent, sizeof parent, "%.*s", (int)(base - order.path), order.path);
    sb_output_suffix(profile->kind, config->profiles, 0, suffix);
    sb_format(name, sizeof name, "%s%s", base, suffix);
    /* The starts of two pasts can be the same. */
    const sb_profile end = {.kind = profile->kind, .start = profile->start + profile->duration};
    if (!base[0]) sb_output_interval_name(&end, identity, config->format == SB_FORMAT_OTLP, name);
    sb_buffer bytes = {0};
    sb_directory directory;
    sb_directory_open(&directory, parent, false);
    const int error = sb_encode_for_file(profile, identity, config->format, &bytes)
                          ? sb_directory_write(&directory, name, &bytes)
                          : ENOMEM;
    sb_directory_close(&directory);
    sb_buffer_free(&bytes);
    return error;
}

void sb_saving_write(sb_symbolizer *symbolizer, sb_omissions omitted, const sb_identity *identity,
                     const sb_config *config) {
    int error = identity ? 0 : ENOMEM;
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++) {
        if (!(config->profiles & SB_KIND_BIT(kind))) continue;
        sb_profile profile;
        sb_resolve_tally(&order.tallies.of[kind], symbolizer, omitted, &profile);
        sb_tally_free(&order.tallies.of[kind]);
        if (error == 0) error = write_file(&profile, identity, config);
        sb_profile_free(&profile);
    }
    const unsigned number = last_ordered;
    if (error != 0) {
        sb_log(SB_LOG_ERROR, "cannot save the recent past in %s: %s", order.path,
               sb_error_text(error));
        last_failed = number;
    }
    present = IDLE;
    sb_progress_set(&finished, number);
}
