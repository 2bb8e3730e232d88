#include "sample/labels.h"

#include "base/counters.h"
#include "base/hash.h"
#include <stdatomic.h>

#define SLOT_COUNT (1U << 17)
#define ID_BITS 20
#define WORD_COUNT (1U << ID_BITS)

/* A key, a key's value, or a set of values sorted by key. Its id is its offset in `words`. */
typedef struct entry {
    uint32_t id;
    uint32_t owner; /* for a value, its key */
    uint32_t size;
    atomic_uint value_count; /* for a key */
    uint32_t contents[];
} entry;

#define KEY_OWNER 0U
#define SET_OWNER UINT32_MAX

/* How much of the storage an addition may use, in eighths. What follows from an overflow may use
 * more than an ordinary label, so that it still fits when those no longer do. */
typedef enum allowance { LOOK_UP_ONLY = 0, ORDINARY = 5, OVERFLOW = 7 } allowance;

static atomic_uint slots[SLOT_COUNT];
static uint32_t words[WORD_COUNT];
static atomic_uint words_used = 1;
static atomic_uint entry_count;
static atomic_uint key_count;

/* Changes made lately, each a word with three ids: the set before, the value, and the set after. */
#define CHANGE_BITS 12
static _Atomic uint64_t changes[1 << CHANGE_BITS];

static entry *entry_of(uint32_t id) {
    return (entry *)&words[id];
}

static uint32_t allocate(uint32_t owner, const void *contents, size_t size, allowance eighths) {
    const uint32_t length = (uint32_t)((sizeof(entry) + size + 3) / sizeof(uint32_t));
    uint32_t id = atomic_load(&words_used);
    do {
        if (id + length > WORD_COUNT / 8 * eighths ||
            atomic_load(&entry_count) >= SLOT_COUNT / 8 * eighths)
            return 0;
    } while (!atomic_compare_exchange_weak(&words_used, &id, id + length));
    entry *added = entry_of(id);
    added->id = id;
    added->owner = owner;
    added->size = (uint32_t)size;
    memcpy(added->contents, contents, size);
    atomic_fetch_add(&entry_count, 1);
    return id;
}

/* Returns 0 if it is not there and cannot be added. An addition is counted in `count`. */
static uint32_t intern(uint32_t owner, const void *contents, size_t size, allowance eighths,
                       atomic_uint *count) {
    uint32_t fresh = 0;
    for (uint32_t at = (uint32_t)sb_hash_bytes(owner, contents, size);; at++) {
        atomic_uint *slot = &slots[at % SLOT_COUNT];
        uint32_t id = atomic_load_explicit(slot, memory_order_acquire);
        if (id == 0) {
            if (!fresh) fresh = allocate(owner, contents, size, eighths);
            if (!fresh) return 0;
            if (atomic_compare_exchange_strong(slot, &id, fresh)) break;
        }
        const entry *held = entry_of(id);
        if (held->owner == owner && held->size == size &&
            memcmp(held->contents, contents, size) == 0)
            return id;
    }
    if (count) atomic_fetch_add(count, 1);
    return fresh;
}

static uint32_t intern_text(uint32_t owner, const char *text, size_t longest, atomic_uint *count,
                            unsigned limit) {
    size_t length = strlen(text);
    if (length > longest) {
        length = longest;
        for (int i = 0; i < 3 && (text[length] & 0xC0) == 0x80; i++)
            length--; /* whole characters */
        sb_count(STACKBEAT_LABELS_FOLDED);
    }
    const bool has_room = atomic_load_explicit(count, memory_order_relaxed) < limit;
    return intern(owner, text, length, has_room ? ORDINARY : LOOK_UP_ONLY, count);
}

static size_t values_of(stackbeat_labels set, const uint32_t **values) {
    *values = entry_of(set)->contents;
    return set == STACKBEAT_NO_LABELS ? 0 : entry_of(set)->size / sizeof(uint32_t);
}

/* Gives `key` a value in the set, or none if `value` is 0. */
static bool replace(stackbeat_labels *set, uint32_t key, uint32_t value, allowance eighths) {
    const uint32_t *old = NULL;
    const size_t old_count = values_of(*set, &old);
    uint32_t values[SB_LABELS_PER_SET + 1];
    size_t count = 0;
    size_t i = 0;
    for (; i < old_count && entry_of(old[i])->owner < key; i++) values[count++] = old[i];
    if (value) values[count++] = value;
    for (; i < old_count; i++)
        if (entry_of(old[i])->owner != key) values[count++] = old[i];
    if (count > SB_LABELS_PER_SET) return false;
    const uint32_t id =
        count ? intern(SET_OWNER, values, count * sizeof *values, eighths, NULL) : 0;
    if (count && !id) return false;
    *set = id;
    return true;
}

/* Returns false if the label could not be set as it was given. Otherwise `value_id` is 0 only for a
 * removal. */
static bool set_label(stackbeat_labels *set, const char *key_text, const char *value_text,
                      uint32_t *value_id) {
    if (!key_text || !key_text[0]) return false;
    const uint32_t key =
        intern_text(KEY_OWNER, key_text, SB_LABEL_KEY_BYTES, &key_count, SB_LABEL_KEYS);
    if (!key) return false;
    if (!value_text || !value_text[0]) return replace(set, key, 0, OVERFLOW);
    uint32_t value = intern_text(key, value_text, SB_LABEL_VALUE_BYTES, &entry_of(key)->value_count,
                                 SB_LABEL_VALUES_PER_KEY);
    *value_id = value;
    if (value && replace(set, key, value, ORDINARY)) return true;
    value = intern(key, SB_LABEL_OVERFLOW, strlen(SB_LABEL_OVERFLOW), OVERFLOW, NULL);
    /* Failing that, no value is more truthful than the previous one. */
    if (!replace(set, key, value, OVERFLOW) && !replace(set, key, 0, OVERFLOW))
        *set = STACKBEAT_NO_LABELS;
    return false;
}

SB_NOINLINE static stackbeat_labels change(stackbeat_labels before, const char *key,
                                           const char *value, _Atomic uint64_t *remembered) {
    stackbeat_labels after = before;
    uint32_t value_id = 0;
    if (!set_label(&after, key, value, &value_id))
        sb_count(STACKBEAT_LABELS_FOLDED);
    else if (value_id)
        atomic_store_explicit(remembered,
                              ((uint64_t)before << ID_BITS | value_id) << ID_BITS | after,
                              memory_order_release);
    return after;
}

/* Texts are short, and a call would cost more than these loops. */

static bool is_key(const entry *key, const char *text) {
    const char *contents = (const char *)key->contents;
    for (size_t i = 0; i < key->size; i++)
        if (text[i] != contents[i]) return false;
    return text[key->size] == '\0';
}

static uint64_t word_at(const void *bytes, size_t offset) {
    uint64_t word = 0;
    memcpy(&word, (const char *)bytes + offset, sizeof word);
    return word;
}

static bool is_value(const entry *value, const char *text, size_t length) {
    if (value->size != length) return false;
    if (length < sizeof(uint64_t)) return is_key(value, text);
    const size_t last = length - sizeof(uint64_t);
    for (size_t at = 0; at < last; at += sizeof(uint64_t))
        if (word_at(text, at) != word_at(value->contents, at)) return false;
    return word_at(text, last) == word_at(value->contents, last);
}

/* By the two ends of the value, since a collision costs only the slower way. */
static size_t change_index(stackbeat_labels before, const char *key, const char *value,
                           size_t length) {
    uint64_t mixed = (uint64_t)before << 16 | (uint64_t)(uint8_t)key[0] << 8 | length % 256;
    if (length >= sizeof mixed)
        mixed += word_at(value, 0) * SB_HASH_MULTIPLIER + word_at(value, length - sizeof mixed);
    for (size_t i = 0; length < sizeof mixed && i < length; i++)
        mixed = mixed * 257 + (uint8_t)value[i];
    return (size_t)((mixed ^ mixed >> 32) * SB_HASH_MULTIPLIER >> (64 - CHANGE_BITS));
}

stackbeat_labels sb_labels_with(stackbeat_labels before, const char *key, const char *value) {
    if (!key || !value) return change(before, key, value, NULL);
    const size_t length = strlen(value);
    _Atomic uint64_t *remembered = &changes[change_index(before, key, value, length)];
    const uint64_t ids = atomic_load_explicit(remembered, memory_order_acquire);
    const entry *known = entry_of((uint32_t)(ids >> ID_BITS) % WORD_COUNT);
    const bool is_same = ids != 0 && ids >> 2 * ID_BITS == before &&
                         is_value(known, value, length) && is_key(entry_of(known->owner), key);
    return is_same ? (stackbeat_labels)(ids % WORD_COUNT) : change(before, key, value, remembered);
}

stackbeat_labels sb_labels_checked(stackbeat_labels labels) {
    /* The count synchronises with whoever made the set, which a copy of its id did not. */
    const bool is_set = atomic_load(&entry_count) > 0 && labels < WORD_COUNT - sizeof(entry) &&
                        entry_of(labels)->id == labels && entry_of(labels)->owner == SET_OWNER;
    return is_set ? labels : STACKBEAT_NO_LABELS;
}

static sb_slice text_of(uint32_t id) {
    return (sb_slice){(const char *)entry_of(id)->contents, entry_of(id)->size};
}

size_t sb_labels_read(stackbeat_labels set, sb_label_text out[SB_LABELS_PER_SET]) {
    const uint32_t *values = NULL;
    const size_t count = values_of(set, &values);
    for (size_t i = 0; i < count; i++)
        out[i] = (sb_label_text){text_of(entry_of(values[i])->owner), text_of(values[i])};
    return count;
}
