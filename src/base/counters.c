#include "base/counters.h"

#include "base/after_fork.h"
#include "base/log.h"

#include <stdatomic.h>

SB_HOT_DATA static _Atomic uint64_t counters[STACKBEAT_SLOWDOWNS + 1];

SB_SIGNAL_SAFE SB_HOT void sb_count_by(stackbeat_counter_id id, uint64_t amount) {
    atomic_fetch_add_explicit(&counters[id], amount, memory_order_relaxed);
}

uint64_t stackbeat_counter(stackbeat_counter_id id) {
    if ((size_t)id >= SB_COUNT_OF(counters)) return 0;
    return atomic_load_explicit(&counters[id], memory_order_relaxed);
}

SB_AFTER_FORK {
    for (size_t i = 0; i < SB_COUNT_OF(counters); i++) atomic_store(&counters[i], 0);
}

void sb_count_shortage(const char *consequence) {
    bool first = atomic_fetch_add(&counters[STACKBEAT_RESOURCE_FAILURES], 1) == 0;
    sb_log(first ? SB_LOG_WARN : SB_LOG_DEBUG, "out of memory or descriptors: %s", consequence);
}
