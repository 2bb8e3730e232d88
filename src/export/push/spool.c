#include "export/push/spool.h"

#include "base/counters.h"
#include "base/hash.h"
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

/* A password is left out, since the name could help to guess it, and its user tells as much. */
static uLong route_of(const sb_config *config) {
    const char *const parts[] = {config->endpoint, config->tenant,     config->user,
                                 config->token,    config->token_file, config->client_certificate};
    uLong key = 0;
    for (size_t i = 0; i < SB_COUNT_OF(parts); i++) key = add_to_key(key, parts[i]);
    for (size_t i = 0; i < config->headers.count; i++)
        key = add_to_key(key, config->headers.items[i].value);
    return key;
}

void sb_spool_open(sb_spool *spool, const sb_config *config, bool is_helper) {
    *spool = (sb_spool){.retention = {PREFIX, SUFFIX, .limit = (uint64_t)config->spool_limit},
                        .is_helper = is_helper,
                        .taken = SB_NO_FILE};
    /* Not the URL: correcting a wrong one should deliver what has been waiting. */
    const uLong key = add_to_key(add_to_key(0, config->tenant), config->service);
    sb_format(spool->body_suffix, sizeof spool->body_suffix, ".%s" SUFFIX,
              sb_protocol_of(config)->body_name);
    sb_format(spool->own_suffix, sizeof spool->own_suffix, "-%08lx%s", key, spool->body_suffix);
    sb_format(spool->route, sizeof spool->route, "-to%08lx", route_of(config));
    sb_format(spool->claim, sizeof spool->claim, "%s%s", spool->route, spool->body_suffix);
    report(spool, sb_directory_open(&spool->directory, config->spool, true));
    if (!is_helper) sb_directory_claim(&spool->directory, spool->claim);
}

bool sb_spool_has_other_sender(const sb_spool *spool) {
    return sb_directory_is_claimed(&spool->directory, spool->claim);
}

void sb_spool_tell_drops(sb_spool *spool, bool is_last) {
    sb_drops_tell(&spool->drops, is_last,
                  "from %s, the oldest, since it has reached STACKBEAT_SPOOL_LIMIT",
                  spool->directory.path);
}

void sb_spool_close(sb_spool *spool) {
    sb_spool_tell_drops(spool, true);
    sb_directory_close(&spool->directory);
    sb_listing_free(&spool->listing);
}

bool sb_spool_store(sb_spool *spool, const sb_request *request) {
    if (spool->is_stuck) return false;
    char time[SB_TIMESTAMP_SIZE];
    char name[SB_FILE_NAME_SIZE];
    sb_format_timestamp(sb_clock_unix(), time);
    sb_format(name, sizeof name, PREFIX "%s-%016" PRIx64 "%s%s", time, sb_random(),
              spool->is_helper ? spool->route : "", spool->own_suffix);
    sb_buffer file = {0};
    const int error =
        sb_spool_pack(request, &file) ? sb_directory_write(&spool->directory, name, &file) : ENOMEM;
    const size_t size = file.size;
    sb_buffer_free(&file);
    report(spool, error);
    if (error != 0) return false;

    sb_drops_add(&spool->drops, sb_retention_enforce(&spool->retention, &spool->directory, size));
    sb_spool_tell_drops(spool, false);
    return true;
}

static const char *current_name(const sb_spool *spool) {
    return SB_ITEMS(&spool->listing.files, sb_listed_file)[spool->current].name;
}

static uint64_t id_at(const sb_spool *spool, size_t place) {
    const char *name = SB_ITEMS(&spool->listing.files, sb_listed_file)[place].name;
    return sb_hash_bytes(0, name, strlen(name));
}

static bool try_current(sb_spool *spool, sb_request *out) {
    const char *name = current_name(spool);
    *out = (sb_request){.id = id_at(spool, spool->current)};
    int error = sb_directory_open_file(&spool->directory, name, &spool->taken);
    if (error != 0 || !sb_file_try_lock(spool->taken)) return false;
    error = sb_file_read_all(spool->taken, LARGEST_FILE, &out->body);
    if (error != 0 && error != EFBIG) return false;
    const sb_spool_state state = error == 0 ? sb_spool_unpack(out) : SB_SPOOL_TORN;
    if (state == SB_SPOOL_TORN) {
        sb_count(STACKBEAT_PROFILES_FAILED);
        sb_log(SB_LOG_WARN, "dropped 1 profile: deleting the damaged spool file %s/%s",
               spool->directory.path, name);
        sb_directory_remove(&spool->directory, name);
    } else if (state == SB_SPOOL_NEWER && !spool->warned_of_newer) {
        spool->warned_of_newer = true;
        sb_log(SB_LOG_WARN, "skipping the spool file %s/%s, which a later version wrote",
               spool->directory.path, name);
    }
    return state == SB_SPOOL_WHOLE;
}

static size_t listed_count(const sb_spool *spool) {
    return SB_ITEM_COUNT(&spool->listing.files, sb_listed_file);
}

static bool take_at(sb_spool *spool, size_t place, sb_request *out) {
    spool->current = place;
    if (try_current(spool, out)) return true;
    sb_buffer_free(&out->body);
    sb_spool_release(spool, false);
    return false;
}

static bool take_oldest_listed(sb_spool *spool, sb_request *out) {
    for (; spool->next < listed_count(spool); spool->next++)
        if (take_at(spool, spool->next, out)) return true;
    return false;
}

static void list(sb_spool *spool) {
    const sb_retention alike = {.prefix = PREFIX, .suffix = spool->body_suffix};
    sb_retention_list(&alike, &spool->directory, &spool->listing);
    sb_listed_file *files = SB_ITEMS(&spool->listing.files, sb_listed_file);
    size_t kept = 0;
    for (size_t i = 0; i < listed_count(spool); i++)
        if (sb_ends_with(files[i].name, spool->own_suffix) || strstr(files[i].name, spool->route))
            files[kept++] = files[i];
    spool->listing.files.size = kept * sizeof *files;
    spool->next = 0;
}

bool sb_spool_take(sb_spool *spool, sb_choice choice, sb_request *out) {
    if (spool->is_stuck) return false;
    if (!choice.avoided && take_oldest_listed(spool, out)) return true;
    list(spool);
    if (!choice.avoided) return take_oldest_listed(spool, out);
    for (size_t i = 0; i < listed_count(spool); i++) {
        const size_t place = choice.is_newest ? listed_count(spool) - 1 - i : i;
        if (sb_choice_allows(choice, id_at(spool, place)) && take_at(spool, place, out))
            return true;
    }
    return false;
}

void sb_spool_release(sb_spool *spool, bool is_done) {
    if (is_done) {
        const int error = sb_directory_remove(&spool->directory, current_name(spool));
        /* It would be taken, and sent, again and again. */
        spool->is_stuck = error != 0 && error != ENOENT;
        if (spool->is_stuck)
            sb_log(SB_LOG_ERROR, "cannot delete from %s (STACKBEAT_SPOOL): %s; no longer using it",
                   spool->directory.path, sb_error_text(error));
        spool->next += spool->current == spool->next;
    }
    sb_file_close(spool->taken);
    spool->taken = SB_NO_FILE;
}
