/* Records are appended to a log. When the log has grown, and what it holds of closed intervals is
 * exported, a new one is written elsewhere in the file, and only then does the header turn to it.
 * So a kill at any moment finds a whole one. */
#include "journal/writer.h"

#include "base/log.h"
#include "base/random.h"
#include "base/sync.h"
#include "export/retention.h"
#include "journal/record.h"
#include "os/clock.h"
#include "os/kept_file.h"
#include "os/process.h"

#include <errno.h>
#include <inttypes.h>

#define SHORTEST_LOG (256 * SB_KIB)
#define LONGEST_GROWTH (SB_JOURNAL_LIMIT / 4)
/* Another process may take a new file for a dead one's, before we have its lock. */
#define MOST_CREATIONS 3

static struct journal {
    sb_journal_setup setup;
    bool is_open;
    sb_directory directory;
    char name[SB_FILE_NAME_SIZE];
    sb_mirror mirror;
    sb_buffer record;
    size_t end;         /* of the log; 0 before the first */
    size_t first_size;  /* of its first record */
    uint32_t failed_in; /* the interval whose record could not be written, or 0 */
    bool has_warned;
    sb_file keeper_sign; /* held, since after a change of user we could not look for it */

    sb_mutex lock; /* for the rest, which the exporter uses too */
    sb_file file;
    sb_journal_header header;
    uint32_t last_written, last_closed; /* intervals that the log has */
} journal;

void sb_journal_reset(void) {
    journal = (struct journal){0};
}

bool sb_journal_is_open(void) {
    return journal.is_open;
}

sb_directory *sb_journal_directory(void) {
    return journal.is_open ? &journal.directory : NULL;
}

bool sb_journal_has_keeper(void) {
    return journal.is_open && sb_file_has_name(journal.keeper_sign);
}

/* A server may have thousands of children, all with the same trouble. */
static void report(const char *problem) {
    sb_log(journal.has_warned || journal.setup.is_child ? SB_LOG_INFO : SB_LOG_WARN,
           "cannot keep a journal in %s (STACKBEAT_JOURNAL): %s; a crash would lose samples",
           journal.setup.config->journal, problem);
    journal.has_warned = true;
}

static int create(void) {
    char time[SB_TIMESTAMP_SIZE];
    sb_format_timestamp(sb_clock_unix(), time);
    sb_format(journal.name, sizeof journal.name,
              SB_JOURNAL_PREFIX "%s-%" PRId64 "-%08" PRIx32 SB_JOURNAL_SUFFIX, time,
              sb_process_id(), (uint32_t)sb_random());
    const int error = sb_kept_file_open(&journal.directory, journal.name, true, &journal.file);
    if (error != 0 && error != EEXIST) sb_directory_remove(&journal.directory, journal.name);
    return error;
}

void sb_journal_open(const sb_journal_setup *setup) {
    if (journal.is_open) return;
    journal = (struct journal){
        .setup = *setup,
        .mirror = {.kinds = (unsigned)setup->config->profiles, .omitted = setup->omitted},
        .has_warned = journal.has_warned};
    if (!sb_files_are_private()) {
        report("that needs Linux 5.9, and leave to call close_range");
        return;
    }
    int error = sb_directory_open(&journal.directory, setup->config->journal, true);
    for (int i = 0; i < MOST_CREATIONS && error == (i == 0 ? 0 : EAGAIN); i++) error = create();
    journal.is_open = error == 0;
    if (journal.is_open) {
        sb_directory_open_file(&journal.directory, SB_JOURNAL_KEEPER, &journal.keeper_sign);
        return;
    }
    report(sb_error_text(error));
    sb_directory_close(&journal.directory);
}

static bool is_exported(uint32_t interval) {
    for (sb_route route = 0; route < SB_ROUTE_COUNT; route++)
        for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++)
            if ((journal.mirror.kinds >> kind & 1) &&
                journal.header.exported[route][kind] < interval)
                return false;
    return true;
}

void sb_journal_close(bool is_last_word) {
    if (!journal.is_open) return;
    journal.is_open = false;
    /* After a change of user it cannot be deleted, but it can be emptied. */
    if ((!is_last_word || is_exported(journal.last_written)) &&
        sb_directory_remove(&journal.directory, journal.name) != 0 && journal.end > 0) {
        journal.header.start = (uint32_t)journal.end;
        sb_journal_header_write(journal.file, &journal.header);
    }
    sb_file_close(journal.file);
    sb_file_close(journal.keeper_sign);
    sb_directory_close(&journal.directory);
    sb_mirror_clear(&journal.mirror);
    sb_buffer_free(&journal.record);
}

static bool wants_new_log(uint32_t interval) {
    const size_t growth = journal.end - journal.header.start - journal.first_size;
    if (journal.failed_in) return interval > journal.failed_in && is_exported(journal.last_closed);
    if (is_exported(journal.last_closed) && growth > SB_MAX(SHORTEST_LOG, journal.first_size))
        return true;
    if (growth > LONGEST_GROWTH && !is_exported(journal.last_closed))
        sb_log(SB_LOG_WARN,
               "the journal in %s is full of profiles that could not be written, and drops them",
               journal.directory.path);
    return growth > LONGEST_GROWTH;
}

static int put_record(size_t offset, uint32_t salt) {
    if (offset + journal.record.size > SB_JOURNAL_LIMIT) return EFBIG;
    sb_record_seal(&journal.record, salt);
    return sb_kept_file_write(journal.file, offset, journal.record.data, journal.record.size);
}

static int append(void) {
    const int error = put_record(journal.end, journal.header.salt);
    if (error == 0) journal.end += journal.record.size;
    return error;
}

static int begin_log(void) {
    sb_journal_header next = journal.header;
    const bool fits_before =
        journal.end == 0 || SB_JOURNAL_HEADER_SIZE + journal.record.size <= next.start;
    next.start = (uint32_t)(fits_before ? SB_JOURNAL_HEADER_SIZE : journal.end);
    next.salt = (uint32_t)sb_random();
    int error = journal.end == 0 ? sb_journal_header_write(journal.file, &next) : 0;
    if (error == 0) error = put_record(next.start, next.salt);
    if (error == 0 && journal.end > 0) error = sb_journal_header_write(journal.file, &next);
    if (error != 0) return error;
    journal.header = next;
    journal.first_size = journal.record.size;
    journal.end = next.start + journal.first_size;
    journal.last_closed = 0;
    return 0;
}

static void write_record(const sb_tallies *tallies, bool are_closed) {
    const bool renews = wants_new_log(tallies->interval);
    if (journal.failed_in && !renews) return;
    if (renews) sb_mirror_clear(&journal.mirror);
    const bool ends_entry = are_closed && journal.last_written == tallies->interval;
    if (!sb_mirror_update(&journal.mirror, tallies) && !ends_entry && !renews) return;

    const bool is_first = renews || journal.end == 0;
    int error = ENOMEM;
    if (sb_record_encode(&journal.mirror, tallies, is_first ? journal.setup.identity : NULL,
                         &journal.record))
        error = is_first ? begin_log() : append();
    if (journal.record.capacity > SHORTEST_LOG) sb_buffer_free(&journal.record);
    journal.failed_in = error == 0 ? 0 : tallies->interval;
    if (error == 0)
        journal.last_written = tallies->interval;
    else
        report(error == EFBIG ? "an interval is too large for it" : sb_error_text(error));
}

bool sb_journal_write(const sb_tallies *tallies, bool are_closed) {
    if (!journal.is_open) return false;
    sb_mutex_lock(&journal.lock);
    write_record(tallies, are_closed);
    if (are_closed) journal.last_closed = journal.last_written;
    sb_mutex_unlock(&journal.lock);
    if (are_closed || journal.failed_in) sb_mirror_clear(&journal.mirror);
    return !journal.failed_in;
}

void sb_journal_mark(sb_route route, sb_kind kind, uint32_t interval) {
    if (!journal.is_open) return;
    sb_mutex_lock(&journal.lock);
    const bool is_needed = journal.header.exported[route][kind] < journal.last_written;
    sb_journal_header_mark(&journal.header, journal.setup.routes, route, kind, interval);
    if (is_needed) sb_journal_header_write(journal.file, &journal.header);
    sb_mutex_unlock(&journal.lock);
}
