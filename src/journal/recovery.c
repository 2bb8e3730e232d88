#include "journal/recovery.h"

#include "base/counters.h"
#include "base/log.h"
#include "export/retention.h"
#include "os/clock.h"
#include "os/kept_file.h"
#include "profile/copy.h"

#include <errno.h>

/* If reading a journal's files is what kills its readers, a service must still come up. */
#define MOST_ATTEMPTS_WITH_NAMES 5

typedef struct recoverer {
    sb_recovery how;
    sb_journal_header header;
    sb_file file; /* to mark; or none */
    bool is_refused;
} recoverer;

sb_journal_naming sb_journal_naming_for(const sb_config *config, const _Atomic int64_t *until) {
    static const _Atomic int64_t never = SB_NEVER;
    return (sb_journal_naming){
        .level = (sb_symbol_level)config->symbols,
        .hashes_files = sb_config_hashes_files(config),
        .options = {.memory_limit = (size_t)SB_MIN((uint64_t)config->symbol_memory, SIZE_MAX),
                    .debug_directories = config->debug_directories,
                    .lines_until = until ? until : &never}};
}

static sb_sample rewrite(sb_replayed *interval, sb_sample sample, const uint32_t *named) {
    sb_profile *dictionary = &interval->dictionary;
    uint32_t stack[SB_REPLAY_DEPTH];
    size_t count = 0;
    const uint32_t *locations = sb_profile_stack(dictionary, sample.stack, &count);
    for (size_t i = 0; i < count; i++) stack[i] = named[locations[i]];
    sample.stack = sb_profile_add_stack(dictionary, stack, count);
    if (interval->is_handed_over) return sample;

    sb_label labels[1 + SB_REPLAY_LABELS];
    labels[0].key = sb_profile_add_string(dictionary, sb_slice_of(SB_RECOVERED_LABEL));
    labels[0].value = sb_profile_add_string(dictionary, sb_slice_of("true"));
    const sb_label *own = sb_profile_labels(dictionary, sample.labels, &count);
    size_t kept = 1;
    for (size_t i = 0; i < count; i++)
        if (own[i].key != labels[0].key) labels[kept++] = own[i];
    sample.labels = sb_profile_add_labels(dictionary, labels, kept);
    return sample;
}

static void build(sb_replayed *interval, sb_kind kind, const uint32_t *named, sb_profile *out) {
    sb_profile *page = &interval->pages[kind];
    sb_timeline_sort(&page->timeline);
    sb_profile *dictionary = &interval->dictionary;
    dictionary->kind = kind;
    dictionary->start = page->start;
    dictionary->duration = page->duration;
    dictionary->period = page->period;
    sb_copier copier = sb_copier_begin_part(out, dictionary);
    out->stacks_taken = page->stacks_taken;
    out->has_times = page->has_times;
    for (uint32_t id = 0; id < page->samples.count && !dictionary->failed; id++) {
        sb_values values = *sb_profile_values(page, id);
        for (size_t i = 0; i < SB_MAX_VALUES; i++) values.of[i] = SB_MAX(values.of[i], 0);
        if (!sb_values_any(&values)) continue;
        const sb_sample sample =
            sb_copy_parts(&copier, rewrite(interval, *sb_profile_sample(page, id), named));
        sb_profile_add_history(out, sb_profile_add_sample(out, sample, &values),
                               sb_profile_history(page, id));
    }
    sb_copier_end(&copier);
    out->failed = out->failed || dictionary->failed;
}

static unsigned routes_lacking(const recoverer *self, const sb_replayed *interval, sb_kind kind) {
    unsigned routes = 0;
    for (sb_route route = 0; route < SB_ROUTE_COUNT; route++)
        if (self->header.exported[route][kind] < interval->interval) routes |= 1U << route;
    return interval->kinds >> kind & 1 ? routes & self->how.routes : 0;
}

static bool deliver(recoverer *self, const sb_replayed *interval, const sb_profile *profile) {
    const sb_offer offer = {profile, &interval->identity, .is_recovered = true,
                            .is_of_helpers = interval->is_handed_over};
    const unsigned routes = routes_lacking(self, interval, profile->kind);
    for (sb_route route = 0; route < SB_ROUTE_COUNT; route++) {
        if (!(routes >> route & 1)) continue;
        self->is_refused = !self->how.deliver(self->how.context, route, &offer);
        if (self->is_refused) return false;
        sb_journal_header_mark(&self->header, self->how.routes, route, profile->kind,
                               interval->interval);
        if (self->file != SB_NO_FILE) sb_journal_header_write(self->file, &self->header);
    }
    return true;
}

static bool has_time(const sb_recovery *how) {
    return sb_clock_now() < *how->naming.options.lines_until;
}

static bool export_interval(void *context, sb_replayed *interval) {
    recoverer *self = context;
    sb_buffer named = {0};
    bool goes_on = has_time(&self->how);
    for (sb_kind kind = 0; goes_on && kind < SB_KIND_COUNT; kind++) {
        if (!routes_lacking(self, interval, kind)) continue;
        if (named.size == 0) sb_replayed_name(interval, &self->how.naming, &named);
        sb_profile profile;
        build(interval, kind, SB_ITEMS(&named, uint32_t), &profile);
        if (profile.failed) sb_count_shortage("a journal is left for later");
        goes_on = !profile.failed && deliver(self, interval, &profile);
        sb_profile_free(&profile);
    }
    sb_buffer_free(&named);
    return goes_on;
}

static bool gather_or_export(void *context, sb_replayed *interval) {
    recoverer *self = context;
    const sb_recovery *how = &self->how;
    if (!interval->is_handed_over)
        return !how->is_for_helpers_only && export_interval(self, interval);
    /* One whose handing over went wrong may have exported it after all. */
    bool is_untouched = self->header.attempts == 1;
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++)
        if (interval->kinds >> kind & 1)
            is_untouched = is_untouched && routes_lacking(self, interval, kind) == how->routes;
    return (how->gathering && is_untouched &&
            sb_gathering_add(how->gathering, interval, how->naming.trusts_all_files)) ||
           export_interval(self, interval);
}

static void export_sum(void *context, sb_helpers_sum *sum) {
    recoverer self = {*(const sb_recovery *)context, .file = SB_NO_FILE};
    bool has_samples = false;
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++) {
        const sb_profile *page = &sum->total.pages[kind];
        int64_t time = 0;
        for (uint32_t id = 0; id < page->samples.count; id++)
            time += sb_profile_values(page, id)->of[SB_TIME];
        has_samples = has_samples || page->stacks_taken > 0 || time > page->period;
    }
    self.how.naming.trusts_all_files = sum->trusts_all_files;
    if (has_samples && !export_interval(&self, &sum->total))
        sb_log(SB_LOG_WARN, "dropped the profile of some brief runs of %s",
               sum->total.identity.service);
}

const char *sb_journal_read(const sb_buffer *bytes, const sb_recovery *how) {
    recoverer self = {*how, .file = SB_NO_FILE};
    if (bytes->size == 0) return NULL;
    const sb_journal_state state = sb_journal_header_read(bytes, &self.header);
    if (state == SB_JOURNAL_NEWER) return "was written by a later version";
    const sb_replay_end end = state == SB_JOURNAL_WHOLE
                                  ? sb_journal_replay(bytes, &self.header, export_interval, &self)
                                  : SB_REPLAY_DAMAGED;
    if (end == SB_REPLAY_STOPPED) return "does not fit in memory";
    return end == SB_REPLAY_DAMAGED ? "is a damaged journal" : NULL;
}

static sb_replay_end export_file(recoverer *self, const sb_buffer *bytes) {
    const uint32_t attempts = self->header.attempts;
    sb_journal_naming *naming = &self->how.naming;
    naming->trusts_all_files = sb_file_is_from_equal(self->file);
    if (attempts >= MOST_ATTEMPTS_WITH_NAMES) {
        naming->level = SB_SYMBOLS_NONE;
        naming->hashes_files = false;
    }
    self->header.attempts = SB_MIN(attempts, MOST_ATTEMPTS_WITH_NAMES) + 1;
    sb_journal_header_write(self->file, &self->header);
    const sb_replay_end end = sb_journal_replay(bytes, &self->header, gather_or_export, self);
    self->header.attempts = attempts;
    sb_journal_header_write(self->file, &self->header);
    return end;
}

/* Returns whether it is finished with. */
static bool recover(recoverer *self, const char *directory, const char *name) {
    static bool warned_of_newer;
    sb_buffer bytes = {0};
    const int error = sb_file_read_all(self->file, SB_JOURNAL_LIMIT, &bytes);
    const sb_journal_state state = sb_journal_header_read(&bytes, &self->header);
    sb_replay_end end = bytes.size == 0 ? SB_REPLAYED_ALL : SB_REPLAY_DAMAGED;
    if ((error != 0 && error != EFBIG) || state == SB_JOURNAL_NEWER)
        end = SB_REPLAY_STOPPED;
    else if (error == 0 && state == SB_JOURNAL_WHOLE)
        end = export_file(self, &bytes);
    sb_buffer_free(&bytes);
    if (state == SB_JOURNAL_NEWER && !warned_of_newer) {
        warned_of_newer = true;
        sb_log(SB_LOG_WARN, "skipping the journal %s in %s, which a later version wrote", name,
               directory);
    }
    if (end == SB_REPLAY_DAMAGED) {
        sb_count(STACKBEAT_PROFILES_FAILED);
        sb_log(SB_LOG_WARN, "dropped 1 profile: deleting the damaged journal %s in %s", name,
               directory);
    }
    return end != SB_REPLAY_STOPPED;
}

static const sb_retention journals = {.prefix = SB_JOURNAL_PREFIX, .suffix = SB_JOURNAL_SUFFIX};

bool sb_journals_recover(sb_directory *directory, const sb_recovery *how) {
    sb_listing listing = {0};
    sb_retention_list(&journals, directory, &listing);
    sb_recovery for_sums = *how;
    bool is_refused = false;
    for (size_t i = 0; i < SB_ITEM_COUNT(&listing.files, sb_listed_file) && has_time(how); i++) {
        const char *name = SB_ITEMS(&listing.files, sb_listed_file)[i].name;
        recoverer self = {.how = *how};
        if (sb_kept_file_open(directory, name, false, &self.file) != 0) continue;
        if (recover(&self, directory->path, name)) sb_directory_remove(directory, name);
        sb_file_close(self.file);
        is_refused = is_refused || self.is_refused;
        if (how->gathering && sb_gathering_is_large(how->gathering))
            sb_gathering_empty(how->gathering, export_sum, &for_sums);
    }
    if (how->gathering) sb_gathering_empty(how->gathering, export_sum, &for_sums);
    sb_listing_free(&listing);
    return !is_refused;
}

void sb_journals_tidy(sb_directory *directory) {
    sb_listing listing = {0};
    sb_retention_list(&journals, directory, &listing);
    for (size_t i = 0; i < SB_ITEM_COUNT(&listing.files, sb_listed_file); i++) {
        const sb_listed_file *listed = &SB_ITEMS(&listing.files, sb_listed_file)[i];
        sb_file file = SB_NO_FILE;
        if (listed->size > 0 || sb_kept_file_open(directory, listed->name, false, &file) != 0)
            continue;
        if (sb_file_size(file) == 0) sb_directory_remove(directory, listed->name);
        sb_file_close(file);
    }
    sb_listing_free(&listing);
}
