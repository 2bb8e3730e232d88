#include "export/encode/string_table.h"

#include "export/encode/message.h"

#include <string.h>

int32_t sb_string_index(sb_string_table *table, const char *text) {
    const sb_intern *own = &table->profile->strings;
    uint32_t id = sb_intern_find(own, text, strlen(text));
    if (id != SB_NONE) return (int32_t)id;
    id = sb_intern_add(&table->added, text, strlen(text));
    if (id != SB_NONE) return (int32_t)(own->count + id);
    table->arena->failed = true;
    return 0;
}

static const char *string_at(const sb_string_table *table, int64_t index) {
    const uint32_t own_count = table->profile->strings.count;
    if (index < own_count) return sb_profile_string(table->profile, (uint32_t)index);
    return sb_intern_key(&table->added, (uint32_t)index - own_count, NULL);
}

char **sb_string_list(sb_string_table *table, size_t *count) {
    *count = (size_t)table->profile->strings.count + table->added.count;
    char **list = sb_arena_alloc(table->arena, *count, sizeof *list);
    for (size_t i = 0; list && i < *count; i++) list[i] = sb_unconst(string_at(table, (int64_t)i));
    return list;
}
