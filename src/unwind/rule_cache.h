/* rule_cache.h: the rules used lately, shared by every thread without a lock. A key is a frame's
 * address, or a derived key where an address alone does not identify the code. */
#pragma once

#include "arch/rule.h"
#include "base/hash.h"

#include <stdatomic.h>

#define SB_RULE_PAGE_BITS 6
#define SB_RULE_PLACE_BITS 7
#define SB_RULE_CACHE_SETS (1 << (SB_RULE_PAGE_BITS + SB_RULE_PLACE_BITS))

/* `check` is the key xor the rule, so an entry torn by two writers reads as a miss. */
typedef struct sb_cached_rule {
    _Atomic uint64_t check;
    _Atomic uint64_t rule;
} sb_cached_rule;

extern sb_cached_rule sb_rule_cache[SB_RULE_CACHE_SETS][2] SB_HIDDEN;

SB_SIGNAL_SAFE static inline sb_cached_rule *sb_rule_cache_set(uint64_t key) {
    /* Neighbouring code shares a page, which saves a small host most of its page faults here.
     * Within it the place is hashed, since many functions call at the same distance from their
     * start. */
    const uint64_t page = (key / SB_KIB) * SB_HASH_MULTIPLIER >> (64 - SB_RULE_PAGE_BITS);
    const uint64_t place = key * SB_HASH_MULTIPLIER >> (64 - SB_RULE_PLACE_BITS);
    return sb_rule_cache[page << SB_RULE_PLACE_BITS | place];
}

SB_SIGNAL_SAFE static inline sb_rule sb_rule_cache_get(uint64_t key) {
    sb_cached_rule *set = sb_rule_cache_set(key);
    for (size_t way = 0; way < 2; way++) {
        sb_rule rule = atomic_load_explicit(&set[way].rule, memory_order_relaxed);
        uint64_t check = atomic_load_explicit(&set[way].check, memory_order_relaxed);
        if (!SB_UNLIKELY((check ^ rule) != key)) return rule;
    }
    return 0;
}

SB_SIGNAL_SAFE void sb_rule_cache_put(uint64_t key, sb_rule rule);

/* Never equals an address, whose two highest bits are alike. */
SB_SIGNAL_SAFE static inline uint64_t sb_rule_cache_key(uintptr_t address, uint64_t scope) {
    return sb_hash_mix(sb_hash_mix(0, scope), address) >> 2 | UINT64_C(1) << 63;
}
