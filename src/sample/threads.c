#include "sample/threads.h"

#include "base/after_fork.h"
#include "base/alloc.h"
#include "base/sync.h"
#include "os/clock.h"
#include "os/memory.h"

#include <string.h>

/* Less than a thread takes, with its stack and its signal stack, so a limit on address space bounds
 * their number. */
#define LEAST_THREAD_SIZE (48 * SB_KIB)
#define BUCKET_COUNT 1024

/* Links are an entry's index plus one. */
static sb_mutex lock;
SB_HOT_DATA static _Atomic(sb_thread *) entries;
SB_HOT_DATA static size_t capacity;
static atomic_uint entries_used;
static uint32_t buckets[BUCKET_COUNT];
static uint32_t first_free;
static atomic_uint changes;

atomic_bool sb_threads_have_dodged;

bool sb_threads_init(void) {
    if (entries) return true;
    capacity = (size_t)SB_MIN(sb_address_space_limit() / LEAST_THREAD_SIZE, SB_MOST_THREADS);
    entries = sb_pages_alloc(capacity * sizeof(sb_thread));
    return entries != NULL;
}

void sb_threads_lock(void) {
    sb_mutex_lock(&lock);
}

void sb_threads_unlock(void) {
    sb_mutex_unlock(&lock);
}

static uint32_t *bucket_of(sb_thread_id id) {
    return &buckets[(uint64_t)id % BUCKET_COUNT];
}

sb_thread *sb_threads_add(sb_thread_id id) {
    const uint32_t link = first_free ? first_free : entries_used + 1;
    if (link > capacity) return NULL;
    sb_thread *thread = &entries[link - 1];
    if (first_free) first_free = thread->next;
    thread->id = id;
    thread->start_routine = 0;
    thread->first_cpu = 0;
    thread->found_at = sb_clock_now();
    thread->context = 0;
    thread->last_cpu = -1;
    thread->last_name[0] = '\0';
    thread->records_pending = 0;
    memset(&thread->account, 0, sizeof thread->account);
    thread->state = SB_THREAD_FREE;
    thread->next = *bucket_of(id);
    *bucket_of(id) = link;
    if (link > entries_used) entries_used = link;
    return thread;
}

void sb_thread_set_state(sb_thread *thread, sb_thread_state state) {
    thread->state = state;
    changes++;
}

unsigned sb_threads_changes(void) {
    return changes;
}

void sb_thread_begin_anew(sb_thread *thread, int64_t cpu) {
    thread->first_cpu = SB_MAX(cpu, 0);
    memset(&thread->account, 0, sizeof thread->account);
}

sb_thread *sb_threads_find(sb_thread_id id) {
    for (uint32_t link = *bucket_of(id); link; link = entries[link - 1].next)
        if (entries[link - 1].id == id) return &entries[link - 1];
    return NULL;
}

void sb_threads_remove(sb_thread *thread) {
    const uint32_t link = (uint32_t)(thread - entries) + 1;
    uint32_t *pointing = bucket_of(thread->id);
    while (*pointing != link) pointing = &entries[*pointing - 1].next;
    *pointing = thread->next;
    thread->state = SB_THREAD_FREE;
    thread->next = first_free;
    first_free = link;
}

void sb_threads_clear(void) {
    entries_used = 0;
    first_free = 0;
    memset(buckets, 0, sizeof buckets);
}

SB_AFTER_FORK {
    sb_mutex_reset(&lock);
    sb_threads_clear();
}

sb_thread *sb_threads_first(void) {
    return entries;
}

sb_thread *sb_threads_end(void) {
    return entries ? entries + entries_used : NULL;
}

SB_HOT bool sb_threads_own(const void *pointer) {
    const uintptr_t offset = (uintptr_t)pointer - (uintptr_t)entries;
    return entries && offset < capacity * sizeof(sb_thread) && offset % sizeof(sb_thread) == 0;
}
