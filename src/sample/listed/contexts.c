/* Where each thread's context is, for systems on which a sampled thread runs no code of ours. */
#include "sample/contexts.h"
#include "base/after_fork.h"
#include "base/counters.h"
#include "base/hash.h"

#include <errno.h>

#define ENTRY_COUNT 16384
/* An entry lies this close to where its id hashes, so a search needs no marks for removed ones. */
#define REACH 32

/* Only its own thread changes an entry that has an id. */
typedef struct entry {
    _Atomic sb_thread_id id; /* 0: free */
    atomic_uintptr_t context;
} entry;

static entry entries[ENTRY_COUNT];
static atomic_bool any_listed;
static SB_THREAD_LOCAL uintptr_t own_context;

static entry *entry_near(sb_thread_id id, size_t distance) {
    return &entries[(sb_hash_mix(0, (uint64_t)id) + distance) % ENTRY_COUNT];
}

static entry *entry_of(sb_thread_id id) {
    for (size_t i = 0; i < REACH; i++)
        if (entry_near(id, i)->id == id) return entry_near(id, i);
    return NULL;
}

static void unlist_self(void) {
    entry *own = entry_of(sb_thread_self());
    if (!own) return;
    own->context = 0;
    own->id = 0;
}

void sb_contexts_add_self(uintptr_t context) {
    const int saved_errno = errno;
    const sb_thread_id self = sb_thread_self();
    own_context = context;
    /* A thread that was killed has left its entry to the next owner of its id. */
    entry *own = entry_of(self);
    const bool can_unlist = sb_thread_at_exit(unlist_self);
    for (size_t i = 0; can_unlist && !own && i < REACH; i++) {
        sb_thread_id nobody = 0;
        if (atomic_compare_exchange_strong(&entry_near(self, i)->id, &nobody, self))
            own = entry_near(self, i);
    }
    if (own) own->context = context;
    if (!own) sb_count(STACKBEAT_LABELS_FOLDED);
    any_listed = true;
    errno = saved_errno;
}

uintptr_t sb_contexts_find(sb_thread_id thread) {
    const entry *found = any_listed ? entry_of(thread) : NULL;
    return found ? atomic_load(&found->context) : 0;
}

SB_AFTER_FORK {
    if (!any_listed) return;
    for (size_t i = 0; i < ENTRY_COUNT; i++) {
        if (entries[i].id == 0) continue;
        entries[i].context = 0;
        entries[i].id = 0;
    }
    if (own_context) sb_contexts_add_self(own_context);
}
