/* Listing thousands of files is costly, so each listing makes room for many more. In a large
 * directory the room that is left is kept in a hidden file, so that no process need begin with a
 * listing. That file is only a note: without it, or after a race for it, a listing comes sooner or
 * a little later. */
#include "export/retention.h"

#include "base/sort.h"
#include "base/text.h"
#include "os/clock.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define ABANDONED_AFTER (600 * SB_SECOND)
#define LARGE_DIRECTORY 256
#define USUAL_BLOCK 4096
/* What a file adds to the directory itself. */
#define ENTRY_SIZE 160
#define NOTE_SIZE 64

typedef struct search {
    const sb_retention *retention;
    sb_directory *directory;
    sb_listing *found;
} search;

/* Some file systems report a file's space late, or not at all. */
static uint64_t charge_for(const sb_retention *retention, uint64_t size, uint64_t space) {
    const uint64_t blocks = (size + USUAL_BLOCK - 1) / USUAL_BLOCK;
    return retention->counts_blocks ? SB_MAX(space, blocks * USUAL_BLOCK) + ENTRY_SIZE : size;
}

static void note_file(void *context, const sb_directory_entry *entry) {
    const search *self = context;
    const sb_retention *retention = self->retention;
    self->found->visited++;
    if (sb_ends_with(entry->name, SB_TEMPORARY_SUFFIX) &&
        sb_clock_unix() - entry->modified > ABANDONED_AFTER)
        sb_directory_remove(self->directory, entry->name);
    const size_t prefix = strlen(retention->prefix);
    if (strncmp(entry->name, retention->prefix, prefix) != 0 || !sb_is_digit(entry->name[prefix]) ||
        !sb_ends_with(entry->name, retention->suffix))
        return;
    const sb_listed_file file = {
        sb_arena_text(&self->found->names, entry->name, strlen(entry->name)),
        charge_for(retention, entry->size, entry->space), entry->modified};
    if (file.name) sb_buffer_append(&self->found->files, &file, sizeof file);
}

static int by_age(const void *left, const void *right) {
    const sb_listed_file *a = left;
    const sb_listed_file *b = right;
    if (a->modified != b->modified) return a->modified < b->modified ? -1 : 1;
    return strcmp(a->name, b->name);
}

void sb_listing_free(sb_listing *listing) {
    sb_buffer_free(&listing->files);
    sb_arena_free(&listing->names);
    listing->visited = 0;
}

void sb_retention_list(const sb_retention *retention, sb_directory *directory, sb_listing *out) {
    sb_listing_free(out);
    sb_directory_list(directory, note_file, &(search){retention, directory, out});
    sb_sort(out->files.data, SB_ITEM_COUNT(&out->files, sb_listed_file), sizeof(sb_listed_file),
            by_age);
}

/* The note is one line: its version, the limit, and the room. False if there is none. */
static bool read_note(const sb_retention *retention, sb_directory *directory, const char *name,
                      uint64_t *room) {
    sb_file file = SB_NO_FILE;
    if (sb_directory_open_file(directory, name, &file) != 0) return false;
    char expected[NOTE_SIZE];
    char text[NOTE_SIZE] = "";
    sb_format(expected, sizeof expected, "1 %" PRIu64 " ", retention->limit);
    const uint64_t size = sb_file_size(file);
    const bool is_read = size < sizeof text && sb_file_read_at(file, 0, text, (size_t)size);
    sb_file_close(file);
    sb_slice rest = sb_slice_of(text);
    *room = is_read && sb_slice_skip(&rest, expected) ? strtoull(rest.start, NULL, 10) : 0;
    return true;
}

static bool write_note(const sb_retention *retention, sb_directory *directory, const char *name) {
    char text[NOTE_SIZE];
    sb_format(text, sizeof text, "1 %" PRIu64 " %" PRIu64 "\n", retention->limit,
              retention->allowance);
    return sb_directory_write(directory, name, &(sb_buffer){(uint8_t *)text, strlen(text), 0}) == 0;
}

static unsigned make_room(sb_retention *retention, sb_directory *directory,
                          const sb_listing *list) {
    const sb_listed_file *files = SB_ITEMS(&list->files, sb_listed_file);
    const size_t count = SB_ITEM_COUNT(&list->files, sb_listed_file);
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) total += files[i].size;
    /* Other processes may be filling the room too, so only a step is taken before the next look. */
    const uint64_t step = retention->limit / 32;
    const uint64_t target = total > retention->limit ? retention->limit - step : total;
    unsigned removed = 0;
    for (size_t i = 0; i + 1 < count && total > target; i++) {
        removed += sb_directory_remove(directory, files[i].name) == 0;
        total -= files[i].size;
    }
    retention->allowance = total < retention->limit ? SB_MIN(retention->limit - total, step) : 0;
    return removed;
}

unsigned sb_retention_enforce(sb_retention *retention, sb_directory *directory, uint64_t written) {
    char note[SB_FILE_NAME_SIZE];
    sb_format(note, sizeof note, ".%sroom", retention->prefix);
    uint64_t room = retention->allowance;
    const bool has_note = read_note(retention, directory, note, &room);
    /* A note that we cannot rewrite would promise the same room for ever. */
    if (retention->note_is_stuck) room = retention->allowance;
    const uint64_t charge = charge_for(retention, written, 0);
    bool needs_note = has_note;
    unsigned removed = 0;
    if (charge <= room) {
        retention->allowance = room - charge;
    } else {
        sb_listing list = {0};
        sb_retention_list(retention, directory, &list);
        removed = make_room(retention, directory, &list);
        needs_note = list.visited - removed > LARGE_DIRECTORY;
        sb_listing_free(&list);
    }
    if (needs_note)
        retention->note_is_stuck = !write_note(retention, directory, note);
    else if (has_note)
        sb_directory_remove(directory, note);
    return removed;
}
