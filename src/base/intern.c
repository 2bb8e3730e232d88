#include "base/intern.h"

#include "base/alloc.h"
#include "base/hash.h"

typedef struct entry {
    uint32_t offset;
    uint32_t size;
    int64_t value;
} entry;

static uint32_t *slot_for(const sb_intern *table, const void *key, size_t size) {
    const uint32_t mask = table->slot_count - 1;
    for (uint32_t at = (uint32_t)sb_hash_bytes(0, key, size) & mask;; at = (at + 1) & mask) {
        if (table->slots[at] == 0) return &table->slots[at];
        size_t held_size = 0;
        const void *held = sb_intern_key(table, table->slots[at] - 1, &held_size);
        if (held_size == size && (size == 0 || memcmp(held, key, size) == 0))
            return &table->slots[at];
    }
}

static bool grow_slots(sb_intern *table) {
    uint32_t slot_count = table->slot_count ? table->slot_count * 2 : 32;
    uint32_t *slots = sb_alloc(slot_count, sizeof *slots);
    if (!slots) return false;
    sb_free(table->slots);
    table->slots = slots;
    table->slot_count = slot_count;
    for (uint32_t id = 0; id < table->count; id++) {
        size_t size = 0;
        const void *key = sb_intern_key(table, id, &size);
        *slot_for(table, key, size) = id + 1;
    }
    return true;
}

uint32_t sb_intern_find(const sb_intern *table, const void *key, size_t size) {
    return table->slots ? *slot_for(table, key, size) - 1 : SB_NONE;
}

uint32_t sb_intern_add(sb_intern *table, const void *key, size_t size) {
    uint32_t id = sb_intern_find(table, key, size);
    if (id != SB_NONE) return id;
    if (table->bytes.size + size > INT32_MAX) return SB_NONE;
    if (table->count >= table->slot_count / 2 && !grow_slots(table)) return SB_NONE;
    if (!sb_buffer_reserve(&table->entries, sizeof(entry))) return SB_NONE;

    const entry added = {.offset = (uint32_t)table->bytes.size, .size = (uint32_t)size};
    void *copy = sb_buffer_extend(&table->bytes, sb_align_up(size + 1, sizeof(uint64_t)));
    if (!copy) return SB_NONE;
    if (size > 0) memcpy(copy, key, size);
    sb_buffer_append(&table->entries, &added, sizeof added);
    *slot_for(table, key, size) = table->count + 1;
    return table->count++;
}

const void *sb_intern_key(const sb_intern *table, uint32_t id, size_t *size) {
    const entry *found = &SB_ITEMS(&table->entries, entry)[id];
    if (size) *size = found->size;
    return table->bytes.data + found->offset;
}

int64_t *sb_intern_value(const sb_intern *table, uint32_t id) {
    return &SB_ITEMS(&table->entries, entry)[id].value;
}

size_t sb_intern_memory(const sb_intern *table) {
    return table->bytes.size + table->entries.size + table->slot_count * sizeof *table->slots;
}

void sb_intern_free(sb_intern *table) {
    sb_buffer_free(&table->bytes);
    sb_buffer_free(&table->entries);
    sb_free(table->slots);
    *table = (sb_intern){0};
}
