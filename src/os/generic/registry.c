#include "os/generic/registry.h"

#include "base/counters.h"
#include "base/log.h"
#include "base/sync.h"
#include "os/library.h"
#include "os/posix/park_signal.h"
#include "os/posix/word_wait.h"
#include "os/process.h"
#include "os/thread.h"

#include <errno.h>
#include <string.h>

#define MAX_MEMBERS 16384

static sb_mutex lock;
static sb_member members[MAX_MEMBERS];
static atomic_uint members_used;

static pthread_key_t exit_key;
static int setup_error;
static atomic_bool first_has_ended;

static SB_THREAD_LOCAL sb_member *own;
static SB_THREAD_LOCAL bool is_first;
static SB_THREAD_LOCAL bool is_ending;

static void leave(void *member) {
    is_ending = true;
    if (member == &first_has_ended) {
        first_has_ended = true;
        return;
    }
    sb_mutex_lock(&lock);
    ((sb_member *)member)->id = 0;
    sb_mutex_unlock(&lock);
    if (is_first) first_has_ended = true;
}

/* 0 or an error number. */
static int enter(void) {
    sb_thread_stacks_init();
    const sb_thread_id self = sb_thread_self();
    const uintptr_t clock = sb_own_clock_open();
    if (sb_own_clock_read(clock) < 0) return ENOTSUP;
    /* An earlier thread may have had this id, and ended before its signal came. */
    sb_park_signal_forget(self);

    sb_mutex_lock(&lock);
    unsigned index = 0;
    while (index < members_used && (members[index].id || members[index].is_open)) index++;
    const int error = index < MAX_MEMBERS ? pthread_setspecific(exit_key, &members[index]) : EAGAIN;
    if (error == 0) {
        own = &members[index];
        own->thread = pthread_self();
        own->clock = clock;
        own->stack = sb_thread_stack(0);
        own->id = self;
        if (index == members_used) members_used++;
    }
    sb_mutex_unlock(&lock);
    return error;
}

static void become_first(void) {
    is_first = true;
    first_has_ended = false;
    pthread_setspecific(exit_key, &first_has_ended);
}

static void in_child(void) {
    const int saved_errno = errno;
    const bool was_member = own && !is_ending;
    sb_word_waits_after_fork();
    sb_mutex_reset(&lock);
    memset(members, 0, members_used * sizeof *members);
    members_used = 0;
    own = NULL;
    become_first();
    if (was_member) enter();
    errno = saved_errno;
}

/* Ahead of the constructor that may start the profiler, so that a child's registry is in order
 * before the child's threads start. */
__attribute__((constructor(101))) static void set_up(void) {
    sb_word_waits_prepare();
    setup_error = pthread_key_create(&exit_key, leave);
    if (setup_error == 0) setup_error = pthread_atfork(NULL, NULL, in_child);
    if (setup_error == 0) become_first();
    sb_library_pin_self();
}

stackbeat_status stackbeat_thread_register(void) {
    /* A later destructor of an ending thread must not enter it again: nothing would remove it. */
    if (own || is_ending) return STACKBEAT_OK;
    const int saved_errno = errno;
    const int cancel_state = sb_thread_defer_cancellation();
    const int error = setup_error != 0 ? setup_error : enter();
    if (error != 0) {
        sb_count(STACKBEAT_THREADS_UNSAMPLED);
        sb_log(SB_LOG_ERROR, "cannot register a thread: %s", sb_error_text(error));
    }
    sb_thread_restore_cancellation(cancel_state);
    errno = saved_errno;
    return error == 0 ? STACKBEAT_OK : STACKBEAT_ERR_RESOURCES;
}

void sb_registry_list(void (*visit)(sb_thread_id thread)) {
    for (unsigned i = 0; i < members_used; i++) {
        const sb_thread_id id = members[i].id;
        if (id) visit(id);
    }
}

bool sb_registry_first_has_ended(void) {
    return first_has_ended;
}

sb_member *sb_member_open(sb_thread_id thread) {
    sb_member *found = NULL;
    sb_mutex_lock(&lock);
    for (unsigned i = 0; i < members_used && !found; i++)
        if (members[i].id == thread) found = &members[i];
    if (found) found->is_open = true;
    sb_mutex_unlock(&lock);
    return found;
}

void sb_member_close(sb_member *member) {
    sb_mutex_lock(&lock);
    member->is_open = false;
    sb_mutex_unlock(&lock);
}

bool sb_member_hold(const sb_member *member, int64_t deadline) {
    if (!sb_mutex_lock_until(&lock, deadline)) return false;
    if (member->id) return true;
    sb_mutex_unlock(&lock);
    return false;
}

void sb_member_release(void) {
    sb_mutex_unlock(&lock);
}

int64_t sb_member_cpu(const sb_member *member) {
    if (!sb_member_hold(member, SB_NEVER)) return -1;
    const int64_t cpu = sb_own_clock_read(member->clock);
    sb_member_release();
    return cpu;
}
