#include "export/push/spool.h"

#include "base/counters.h"
#include "base/log.h"
#include "base/random.h"
#include "export/push/spool_format.h"
#include "os/clock.h"
#include "os/process.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <zlib.h>

#define PREFIX "stackbeat-"
#define SUFFIX ".spool"
#define LARGEST_FILE (64 * SB_MIB)

static void report(sb_spool *spool, int error) {
    if (error != 0 && error != spool->last_error)
        sb_log(SB_LOG_ERROR, "cannot write to %s (STACKBEAT_SPOOL): %s; profiles wait in memory",
               spool->directory.path, sb_error_text(error));
    spool->last_error = error;
}

static uLong add_to_key(uLong key, const char *text) {
    text = text ? text : "";
    return crc32(key, (const Bytef *)text, (uInt)strlen(text) + 1);
}

void sb_spool_open(sb_spool *spool, const sb_config *config) {
    *spool = (sb_spool){.retention = {PREFIX, SUFFIX, (uint64_t)config->spool_limit, 0},
                        .taken = SB_NO_FILE};
    /* Not the URL: correcting a wrong one should deliver what has been waiting. */
    const uLong key = add_to_key(add_to_key(0, config->tenant), config->service);
    sb_format(spool->own_suffix, sizeof spool->own_suffix, "-%08lx.%s" SUFFIX, key,
              sb_protocol_of(config)->name);
    report(spool, sb_directory_open(&spool->directory, config->spool, true));
}

void sb_spool_close(sb_spool *spool) {
    sb_directory_close(&spool->directory);
    sb_buffer_free(&spool->listing);
}

bool sb_spool_store(sb_spool *spool, const sb_request *request) {
    if (spool->is_stuck) return false;
    char time[SB_TIMESTAMP_SIZE];
    char name[SB_FILE_NAME_SIZE];
    sb_format_timestamp(sb_clock_unix(), time);
    sb_format(name, sizeof name, PREFIX "%s-%016" PRIx64 "%s", time, sb_random(),
              spool->own_suffix);
    sb_buffer file = {0};
    const int error =
        sb_spool_pack(request, &file) ? sb_directory_write(&spool->directory, name, &file) : ENOMEM;
    const size_t size = file.size;
    sb_buffer_free(&file);
    report(spool, error);
    if (error != 0) return false;

    for (unsigned removed = sb_retention_enforce(&spool->retention, &spool->directory, size);
         removed > 0; removed--) {
        sb_count(STACKBEAT_PROFILES_FAILED);
        sb_log(spool->warned_of_cap ? SB_LOG_DEBUG : SB_LOG_ERROR,
               "%s has reached STACKBEAT_SPOOL_LIMIT, so the oldest profiles are being dropped",
               spool->directory.path);
        spool->warned_of_cap = true;
    }
    return true;
}

static const char *current_name(const sb_spool *spool) {
    return SB_ITEMS(&spool->listing, sb_listed_file)[spool->next].name;
}

static bool try_current(sb_spool *spool, sb_request *out) {
    const char *name = current_name(spool);
    *out = (sb_request){0};
    int error = sb_directory_open_file(&spool->directory, name, &spool->taken);
    if (error != 0 || !sb_file_try_lock(spool->taken)) return false;
    error = sb_file_read_all(spool->taken, LARGEST_FILE, &out->body);
    if (error != 0 && error != EFBIG) return false;
    const sb_spool_state state = error == 0 ? sb_spool_unpack(out) : SB_SPOOL_TORN;
    if (state == SB_SPOOL_TORN) {
        sb_count(STACKBEAT_PROFILES_FAILED);
        sb_log(SB_LOG_WARN, "skipping and deleting the damaged spool file %s/%s",
               spool->directory.path, name);
        sb_directory_remove(&spool->directory, name);
    } else if (state == SB_SPOOL_NEWER && !spool->warned_of_newer) {
        spool->warned_of_newer = true;
        sb_log(SB_LOG_WARN, "skipping the spool file %s/%s, which a later version wrote",
               spool->directory.path, name);
    }
    return state == SB_SPOOL_WHOLE;
}

static bool take_listed(sb_spool *spool, sb_request *out) {
    for (; spool->next < SB_ITEM_COUNT(&spool->listing, sb_listed_file); spool->next++) {
        if (try_current(spool, out)) return true;
        sb_buffer_free(&out->body);
        sb_spool_release(spool, false);
    }
    return false;
}

bool sb_spool_take(sb_spool *spool, sb_request *out) {
    if (spool->is_stuck) return false;
    if (take_listed(spool, out)) return true;
    const sb_retention own = {.prefix = PREFIX, .suffix = spool->own_suffix};
    sb_retention_list(&own, &spool->directory, &spool->listing);
    spool->next = 0;
    return take_listed(spool, out);
}

void sb_spool_release(sb_spool *spool, bool is_done) {
    if (is_done) {
        const int error = sb_directory_remove(&spool->directory, current_name(spool));
        /* It would be taken, and sent, again and again. */
        spool->is_stuck = error != 0 && error != ENOENT;
        if (spool->is_stuck)
            sb_log(SB_LOG_ERROR, "cannot delete from %s (STACKBEAT_SPOOL): %s; no longer using it",
                   spool->directory.path, sb_error_text(error));
        spool->next++;
    }
    sb_file_close(spool->taken);
    spool->taken = SB_NO_FILE;
}
