#include "code/jit/ranges.h"

#include <limits.h>
#include <string.h>

/* Ranges are listed under the blocks that they touch: small blocks, or for a large range large
 * ones. */
#define SMALL_BLOCK (16 * SB_KIB)
#define LARGE_BLOCK (16 * SB_MIB)
#define LARGEST_SMALL_RANGE (256 * SB_KIB)
/* A record that takes longer to judge is kept. */
#define MOST_LINKS_TO_JUDGE 2048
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

typedef struct chain_link {
    uint32_t record;
    uint32_t older; /* a chain_link's number plus one, or 0 */
} chain_link;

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

static uint64_t block_of(uintptr_t address, bool is_large) {
    return (uint64_t)(address / (is_large ? LARGE_BLOCK : SMALL_BLOCK)) * 2 + is_large;
}

static bool index_record(sb_jit_ranges *ranges, size_t offset) {
    const record *stored = record_at(ranges, offset);
    const bool is_large = stored->size > LARGEST_SMALL_RANGE;
    const uint64_t last = block_of(stored->start + stored->size - 1, is_large);
    for (uint64_t block = block_of(stored->start, is_large); block <= last; block += 2) {
        const uint32_t id = sb_intern_add(&ranges->blocks, &block, sizeof block);
        if (id == SB_NONE) return false;
        int64_t *newest = sb_intern_value(&ranges->blocks, id);
        const chain_link added = {(uint32_t)offset, (uint32_t)*newest};
        if (!sb_buffer_append(&ranges->links, &added, sizeof added)) return false;
        *newest = (int64_t)SB_ITEM_COUNT(&ranges->links, chain_link);
    }
    return true;
}

static void clear_index(sb_jit_ranges *ranges) {
    sb_intern_free(&ranges->blocks);
    sb_buffer_free(&ranges->links);
}

/* The records near an address, from the last that was indexed back. */
typedef struct neighbours {
    uint32_t links[2];
} neighbours;

static neighbours neighbours_of(const sb_jit_ranges *ranges, uintptr_t address) {
    neighbours found = {{0}};
    for (size_t i = 0; i < SB_COUNT_OF(found.links); i++) {
        const uint64_t block = block_of(address, i == 1);
        const uint32_t id = sb_intern_find(&ranges->blocks, &block, sizeof block);
        if (id != SB_NONE) found.links[i] = (uint32_t)*sb_intern_value(&ranges->blocks, id);
    }
    return found;
}

static const record *next_neighbour(const sb_jit_ranges *ranges, neighbours *rest) {
    uint32_t *latest = &rest->links[rest->links[1] > rest->links[0]];
    if (*latest == 0) return NULL;
    const chain_link taken = SB_ITEMS(&ranges->links, chain_link)[*latest - 1];
    *latest = taken.older;
    return record_at(ranges, taken.record);
}

static bool speaks_of(const record *stored, uintptr_t address, unsigned subject) {
    return address - stored->start < stored->size && stored->subjects & subject;
}

/* Whether the indexed records leave no byte of it showing. */
static bool is_hidden(const sb_jit_ranges *ranges, const record *stored, unsigned subject) {
    unsigned left = MOST_LINKS_TO_JUDGE;
    for (uintptr_t at = stored->start; speaks_of(stored, at, subject);) {
        neighbours rest = neighbours_of(ranges, at);
        const record *other = NULL;
        do {
            if (left-- == 0 || !(other = next_neighbour(ranges, &rest))) return false;
        } while (!speaks_of(other, at, subject));
        at = other->start + other->size;
    }
    return true;
}

/* Whether it may overlap an indexed record. */
static bool may_hide(const sb_jit_ranges *ranges, const record *stored) {
    unsigned left = MOST_LINKS_TO_JUDGE;
    for (uintptr_t at = stored->start; at - stored->start < stored->size;
         at = (at | (SMALL_BLOCK - 1)) + 1) {
        neighbours rest = neighbours_of(ranges, at);
        for (const record *other; left-- > 0 && (other = next_neighbour(ranges, &rest));)
            if (speaks_of(other, SB_MAX(other->start, stored->start), stored->subjects) &&
                other->start < stored->start + stored->size)
                return true;
        if (left == UINT_MAX) return true;
    }
    return false;
}

/* From the newest back, with only those that are past the horizon in the index. */
static void choose_kept(sb_jit_ranges *ranges, int64_t horizon, size_t room) {
    enum { INDEX_SHARE = 64 };
    size_t last = 0;
    for (size_t at = 0; at < ranges->records.size; at += size_of(record_at(ranges, at))) {
        record_at(ranges, at)->previous = (uint32_t)(at - last);
        last = at;
    }
    clear_index(ranges);
    size_t used = 0;
    for (size_t at = last;; at -= record_at(ranges, at)->previous) {
        record *stored = record_at(ranges, at);
        const bool is_past = stored->time <= horizon;
        stored->is_kept = !is_past || !is_hidden(ranges, stored, SB_JIT_NAME) ||
                          !is_hidden(ranges, stored, SB_JIT_FRAMES);
        const size_t blocks = SB_MIN(stored->size, LARGEST_SMALL_RANGE) / SMALL_BLOCK + 1;
        if (stored->is_kept) used += size_of(stored) + blocks * INDEX_SHARE;
        if (used > room) stored->is_kept = false;
        if (stored->is_kept && is_past) index_record(ranges, at);
        if (at == 0) break;
    }
    ranges->has_forgotten = ranges->has_forgotten || used > room;
}

static void tidy(sb_jit_ranges *ranges, int64_t horizon, size_t room) {
    choose_kept(ranges, horizon, room);
    clear_index(ranges);
    size_t kept = 0;
    for (size_t at = 0, size = 0; at < ranges->records.size; at += size) {
        const record *stored = record_at(ranges, at);
        const bool is_empty = !has(stored, SB_JIT_NAME) && !has(stored, SB_JIT_FRAMES);
        size = size_of(stored);
        if (!stored->is_kept || (is_empty && !may_hide(ranges, stored))) continue;
        memmove(record_at(ranges, kept), stored, size);
        index_record(ranges, kept);
        kept += size;
    }
    ranges->records.size = kept;
    ranges->memory_when_tidied = sb_jit_ranges_memory(ranges);
}

static void make_room(sb_jit_ranges *ranges, int64_t now) {
    const size_t memory = sb_jit_ranges_memory(ranges);
    if (memory > SB_JIT_MEMORY)
        tidy(ranges, SB_NEVER, SB_JIT_MEMORY / 2);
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
    const record *found = NULL;
    for (neighbours rest = neighbours_of(ranges, address);
         (found = next_neighbour(ranges, &rest));) {
        if (!speaks_of(found, address, subject)) continue;
        if (found->time <= time) break;
        next = found;
    }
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
