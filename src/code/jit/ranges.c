#include "code/jit/ranges.h"

#include <string.h>

#define BLOCK_SIZE (16 * SB_KIB)
#define UNTIDY_MEMORY SB_MIB
#define LARGEST_DETAIL (256 * SB_KIB)
/* How long a hidden range is kept, for samples that are still on their way. */
#define HINDSIGHT (5 * SB_SECOND)

/* Followed by its sb_eh_entry if it has frames, its lines, its name, its file and the instructions
 * of that entry. */
typedef struct record {
    int64_t time;
    uintptr_t start;
    uint32_t size, line_count, instructions_size, initial_size;
    uint32_t previous; /* the distance back to the one before */
    uint16_t name_size, file_size;
    uint8_t subjects;
    bool has_frames, is_kept;
} record;

typedef struct link {
    uint32_t record;
    uint32_t older; /* a link's number plus one, or 0 */
} link;

static record *record_at(const sb_jit_ranges *ranges, size_t offset) {
    return (record *)(void *)(ranges->records.data + offset);
}

static size_t size_of(const record *stored) {
    return sb_align_up(sizeof *stored + (stored->has_frames ? sizeof(sb_eh_entry) : 0) +
                           stored->line_count * sizeof(sb_jit_line) + stored->name_size +
                           stored->file_size + stored->initial_size + stored->instructions_size,
                       sizeof(int64_t));
}

static bool has(const record *stored, unsigned subject) {
    return subject == SB_JIT_NAME ? stored->name_size > 0 : stored->has_frames;
}

static bool index_record(sb_jit_ranges *ranges, size_t offset) {
    const record *stored = record_at(ranges, offset);
    const uint64_t last = (stored->start + stored->size - 1) / BLOCK_SIZE;
    for (uint64_t block = stored->start / BLOCK_SIZE; block <= last; block++) {
        const uint32_t id = sb_intern_add(&ranges->blocks, &block, sizeof block);
        if (id == SB_NONE) return false;
        int64_t *newest = sb_intern_value(&ranges->blocks, id);
        const link added = {(uint32_t)offset, (uint32_t)*newest};
        if (!sb_buffer_append(&ranges->links, &added, sizeof added)) return false;
        *newest = (int64_t)SB_ITEM_COUNT(&ranges->links, link);
    }
    return true;
}

static void clear_index(sb_jit_ranges *ranges) {
    sb_intern_free(&ranges->blocks);
    sb_buffer_free(&ranges->links);
}

/* Returns the one that held at that time; `next` gets the first that came after. */
static const record *search(const sb_jit_ranges *ranges, uintptr_t address, int64_t time,
                            unsigned subject, const record **next) {
    const uint64_t block = address / BLOCK_SIZE;
    const uint32_t id = sb_intern_find(&ranges->blocks, &block, sizeof block);
    const link *links = SB_ITEMS(&ranges->links, link);
    uint32_t at = id == SB_NONE ? 0 : (uint32_t)*sb_intern_value(&ranges->blocks, id);
    for (; at != 0; at = links[at - 1].older) {
        const record *stored = record_at(ranges, links[at - 1].record);
        if (address - stored->start >= stored->size || !(stored->subjects & subject)) continue;
        if (stored->time <= time) return stored;
        *next = stored;
    }
    return NULL;
}

static bool still_holds(const sb_jit_ranges *newer, const record *stored, unsigned subject) {
    const record *next = NULL;
    return has(stored, subject) && !search(newer, stored->start, SB_NEVER, subject, &next);
}

/* From the newest back, with only those that are past the horizon in the index. */
static void choose_kept(sb_jit_ranges *ranges, int64_t horizon, size_t room) {
    size_t last = 0;
    for (size_t at = 0; at < ranges->records.size; at += size_of(record_at(ranges, at))) {
        record_at(ranges, at)->previous = (uint32_t)(at - last);
        last = at;
    }
    clear_index(ranges);
    size_t used = 0;
    for (size_t at = last;; at -= record_at(ranges, at)->previous) {
        record *stored = record_at(ranges, at);
        const record *next = NULL;
        stored->is_kept = stored->time > horizon || still_holds(ranges, stored, SB_JIT_NAME) ||
                          still_holds(ranges, stored, SB_JIT_FRAMES);
        const bool hides =
            stored->is_kept || !search(ranges, stored->start, SB_NEVER, stored->subjects, &next);
        if (stored->is_kept)
            used += size_of(stored) + (stored->size / BLOCK_SIZE + 1) * 8 * sizeof(link);
        if (used > room && stored->is_kept && stored->time <= horizon) ranges->has_forgotten = true;
        if (used > room) stored->is_kept = false;
        if (used <= room && stored->time <= horizon && hides) index_record(ranges, at);
        if (at == 0) return;
    }
}

static void tidy(sb_jit_ranges *ranges, int64_t horizon, size_t room) {
    choose_kept(ranges, horizon, room);
    clear_index(ranges);
    size_t kept = 0;
    for (size_t at = 0, size = 0; at < ranges->records.size; at += size) {
        size = size_of(record_at(ranges, at));
        if (!record_at(ranges, at)->is_kept) continue;
        memmove(record_at(ranges, kept), record_at(ranges, at), size);
        index_record(ranges, kept);
        kept += size;
    }
    ranges->records.size = kept;
    ranges->memory_when_tidied = sb_jit_ranges_memory(ranges);
}

static void make_room(sb_jit_ranges *ranges, int64_t now) {
    const size_t memory = sb_jit_ranges_memory(ranges);
    if (memory > SB_JIT_MEMORY)
        tidy(ranges, SB_NEVER, SB_JIT_MEMORY / 4 * 3);
    else if (memory > SB_MAX(UNTIDY_MEMORY, 2 * ranges->memory_when_tidied))
        tidy(ranges, now - HINDSIGHT, SIZE_MAX);
}

static uint8_t *put(uint8_t *out, const void *data, size_t size) {
    if (size > 0) memcpy(out, data, size);
    return out + size;
}

bool sb_jit_ranges_add(sb_jit_ranges *ranges, const sb_jit_range *range) {
    if (range->size == 0 || range->size > SB_JIT_LARGEST_RANGE ||
        range->start > UINTPTR_MAX - range->size)
        return false;
    make_room(ranges, range->time);
    const sb_eh_entry *frames = range->frames;
    const size_t initial_size = frames ? sb_reader_left(&frames->initial_instructions) : 0;
    const size_t instructions_size = frames ? sb_reader_left(&frames->instructions) : 0;
    const bool has_frames = frames && initial_size + instructions_size <= LARGEST_DETAIL;
    const record head = {
        range->time,
        range->start,
        (uint32_t)range->size,
        .line_count = (uint32_t)SB_MIN(range->line_count, LARGEST_DETAIL / sizeof(sb_jit_line)),
        .instructions_size = has_frames ? (uint32_t)instructions_size : 0,
        .initial_size = has_frames ? (uint32_t)initial_size : 0,
        .name_size = (uint16_t)SB_MIN(range->name.length, SB_JIT_LONGEST_NAME),
        .file_size = (uint16_t)SB_MIN(range->file.length, SB_JIT_LONGEST_NAME),
        .subjects = (uint8_t)range->subjects,
        .has_frames = has_frames};
    const size_t offset = ranges->records.size;
    uint8_t *out = sb_buffer_extend(&ranges->records, size_of(&head));
    if (!out) return false;
    out = put(out, &head, sizeof head);
    if (has_frames) out = put(out, frames, sizeof *frames);
    out = put(out, range->lines, head.line_count * sizeof(sb_jit_line));
    out = put(out, range->name.start, head.name_size);
    out = put(out, range->file.start, head.file_size);
    if (has_frames)
        put(put(out, frames->initial_instructions.at, initial_size), frames->instructions.at,
            instructions_size);
    return index_record(ranges, offset);
}

bool sb_jit_ranges_find(const sb_jit_ranges *ranges, uintptr_t address, int64_t time,
                        unsigned subject, sb_jit_range *out, sb_eh_entry *frames) {
    const record *next = NULL;
    const record *found = search(ranges, address, time, subject, &next);
    if (!found || !has(found, subject)) found = next;
    if (!found || !has(found, subject)) return false;
    const sb_eh_entry *entry = (const void *)(found + 1);
    const sb_jit_line *lines = (const void *)(entry + found->has_frames);
    const char *name = (const char *)(lines + found->line_count);
    const char *file = name + found->name_size;
    *out = (sb_jit_range){found->start,
                          found->size,
                          found->time,
                          found->subjects,
                          {name, found->name_size},
                          {file, found->file_size},
                          lines,
                          found->line_count,
                          found->has_frames ? frames : NULL};
    if (!found->has_frames) return true;
    const uint8_t *initial = (const uint8_t *)file + found->file_size;
    const uint8_t *rest = initial + found->initial_size;
    *frames = *entry;
    frames->initial_instructions = (sb_reader){.at = initial, .end = rest};
    frames->instructions = (sb_reader){.at = rest, .end = rest + found->instructions_size};
    return true;
}

size_t sb_jit_ranges_memory(const sb_jit_ranges *ranges) {
    return ranges->records.size + ranges->links.size + sb_intern_memory(&ranges->blocks);
}

void sb_jit_ranges_free(sb_jit_ranges *ranges) {
    clear_index(ranges);
    sb_buffer_free(&ranges->records);
}
