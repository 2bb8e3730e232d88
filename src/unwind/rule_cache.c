#include "unwind/rule_cache.h"

_Alignas(64) sb_cached_rule sb_rule_cache[SB_RULE_CACHE_SETS][2];

static void store(sb_cached_rule *entry, uint64_t check, sb_rule rule) {
    atomic_store_explicit(&entry->check, check, memory_order_relaxed);
    atomic_store_explicit(&entry->rule, rule, memory_order_relaxed);
}

void sb_rule_cache_put(uint64_t key, sb_rule rule) {
    sb_cached_rule *set = sb_rule_cache_set(key);
    store(&set[1], atomic_load_explicit(&set[0].check, memory_order_relaxed),
          atomic_load_explicit(&set[0].rule, memory_order_relaxed));
    store(&set[0], key ^ rule, rule);
}
