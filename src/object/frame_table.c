#include "object/frame_table.h"

#include "base/sort.h"
#include "os/memory.h"

#include <string.h>

typedef struct place {
    uintptr_t function, record;
} place;

/* Followed by the section's bytes. */
struct sb_frame_table {
    sb_frame_table *next;
    size_t allocation_size;
    sb_unwind_tables section;
    size_t count;
    place places[];
};

/* Linkers leave the entries of discarded code in .debug_frame, at the address 0 or at the last. */
static bool is_kept(const sb_unwind_tables *section, const sb_eh_entry *entry) {
    const uintptr_t in_file = entry->function_start - section->base;
    return entry->function_end > entry->function_start &&
           (!section->is_debug_frame || in_file + 2 > 3);
}

/* `out` may be NULL. */
static size_t list_places(const sb_unwind_tables *section, place *out) {
    size_t count = 0;
    for (uintptr_t at = section->start, next = 0; (next = sb_eh_next(section, at)); at = next) {
        sb_eh_entry entry;
        if (!sb_eh_read(section, at, &entry) || !is_kept(section, &entry)) continue;
        if (out) out[count] = (place){entry.function_start, at};
        count++;
    }
    return count;
}

static int by_function(const void *left, const void *right) {
    const uintptr_t a = ((const place *)left)->function;
    const uintptr_t b = ((const place *)right)->function;
    return (a > b) - (a < b);
}

sb_frame_table *sb_frame_table_make(const sb_unwind_tables *section, sb_frame_table *next) {
    const size_t count = list_places(section, NULL);
    const size_t size = section->end - section->start;
    const size_t allocation_size = sizeof(sb_frame_table) + count * sizeof(place) + size;
    sb_frame_table *table = count > 0 ? sb_pages_alloc(allocation_size) : NULL;
    if (!table) return next;
    *table = (sb_frame_table){next, allocation_size, *section, count};
    void *copy =
        memcpy(table->places + count, (const void *)(section->start + section->shift), size);
    table->section.shift = (uintptr_t)copy - section->start;
    list_places(&table->section, table->places);
    sb_sort(table->places, count, sizeof(place), by_function);
    return table;
}

size_t sb_frame_table_memory(const sb_frame_table *table) {
    size_t total = 0;
    for (; table; table = table->next) total += table->allocation_size;
    return total;
}

void sb_frame_table_free(sb_frame_table *table) {
    for (sb_frame_table *next = NULL; table; table = next) {
        next = table->next;
        sb_pages_free(table, table->allocation_size);
    }
}

bool sb_frame_table_find(const sb_frame_table *table, uintptr_t address, sb_eh_entry *out) {
    for (; table; table = table->next) {
        size_t low = 0;
        for (size_t high = table->count; high - low > 1;) {
            const size_t middle = low + (high - low) / 2;
            if (table->places[middle].function <= address)
                low = middle;
            else
                high = middle;
        }
        if (sb_eh_read(&table->section, table->places[low].record, out) &&
            address >= out->function_start && address < out->function_end)
            return true;
    }
    return false;
}
