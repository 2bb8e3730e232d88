#include "export/retention.h"

#include "base/sort.h"
#include "base/text.h"
#include "os/clock.h"

#include <string.h>

#define ABANDONED_AFTER (600 * SB_SECOND)

typedef struct listing {
    const sb_retention *retention;
    sb_directory *directory;
    sb_buffer *files;
} listing;

static void note_file(void *context, const sb_directory_entry *entry) {
    const listing *list = context;
    if (sb_ends_with(entry->name, SB_TEMPORARY_SUFFIX) &&
        sb_clock_unix() - entry->modified > ABANDONED_AFTER)
        sb_directory_remove(list->directory, entry->name);
    const size_t prefix = strlen(list->retention->prefix);
    sb_listed_file file = {.size = entry->size, .modified = entry->modified};
    if (strncmp(entry->name, list->retention->prefix, prefix) == 0 &&
        sb_is_digit(entry->name[prefix]) && sb_ends_with(entry->name, list->retention->suffix) &&
        sb_format(file.name, sizeof file.name, "%s", entry->name))
        sb_buffer_append(list->files, &file, sizeof file);
}

static int by_age(const void *left, const void *right) {
    const sb_listed_file *a = left;
    const sb_listed_file *b = right;
    if (a->modified != b->modified) return a->modified < b->modified ? -1 : 1;
    return strcmp(a->name, b->name);
}

void sb_retention_list(const sb_retention *retention, sb_directory *directory, sb_buffer *out) {
    out->size = 0;
    sb_directory_list(directory, note_file, &(listing){retention, directory, out});
    sb_sort(out->data, SB_ITEM_COUNT(out, sb_listed_file), sizeof(sb_listed_file), by_age);
}

unsigned sb_retention_enforce(sb_retention *retention, sb_directory *directory, uint64_t written) {
    if (written <= retention->allowance) {
        retention->allowance -= written;
        return 0;
    }
    sb_buffer list = {0};
    sb_retention_list(retention, directory, &list);
    const sb_listed_file *files = SB_ITEMS(&list, sb_listed_file);
    const size_t count = SB_ITEM_COUNT(&list, sb_listed_file);
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) total += files[i].size;

    /* Listing thousands of files is costly, so room is made for many more. Other processes may be
     * filling that room too, so each takes only a part before it looks again. */
    const uint64_t step = retention->limit / 32;
    const uint64_t target = total > retention->limit ? retention->limit - step : total;
    unsigned removed = 0;
    for (size_t i = 0; i + 1 < count && total > target; i++) {
        removed += sb_directory_remove(directory, files[i].name) == 0;
        total -= files[i].size;
    }
    retention->allowance = total < retention->limit ? SB_MIN(retention->limit - total, step) : 0;
    sb_buffer_free(&list);
    return removed;
}
