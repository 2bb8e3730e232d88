#include "engine/linux/signal_stack.h"

#include "base/after_fork.h"
#include "base/alloc.h"
#include "base/sync.h"
#include "engine/linux/handler.h"
#include "engine/linux/shared_signal.h"
#include "os/linux/context.h"
#include "os/linux/libc.h"
#include "os/memory.h"
#include "os/thread.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#define POOL_SIZE 16
#define LIMIT_PER_STACK 32768
#define INSTALL_GUARD 102
/* What we leave for a host's own handler when ours lands on top of it. */
#define HOST_HANDLER_STACK (16 * SB_KIB)
#define AT_SIGNAL_FRAME_SIZE 51

static sb_mutex lock;
static void *pool[POOL_SIZE];
static size_t pooled;

static SB_THREAD_LOCAL void *own;
/* What the host believes is installed while ours is; a size of 0 means none. */
static SB_THREAD_LOCAL stack_t host_stack;

static size_t frame_size(void) {
    const size_t reported = getauxval(AT_SIGNAL_FRAME_SIZE);
    return reported ? reported : SB_USUAL_SIGNAL_FRAME;
}

/* Far more than we need, because some of the host's handlers come to run on it too. */
size_t sb_signal_stack_size(void) {
    if (!sb_address_space_is_scarce()) return SB_MIB;
    const uint64_t affordable = sb_address_space_limit() / LIMIT_PER_STACK;
    const size_t guard = getauxval(AT_PAGESZ);
    const size_t least = guard + 2 * frame_size() + SB_HANDLER_STACK + HOST_HANDLER_STACK;
    return sb_align_up(SB_MAX((size_t)affordable, least), guard);
}

void *sb_signal_stack_take(void) {
    sb_mutex_lock(&lock);
    void *stack = pooled > 0 ? pool[--pooled] : NULL;
    sb_mutex_unlock(&lock);
    if (stack) return stack;
    stack = sb_pages_alloc(sb_signal_stack_size());
    /* mprotect would work before Linux 6.13 too, but use up the host's limit on mappings. */
    if (stack) madvise(stack, getauxval(AT_PAGESZ), INSTALL_GUARD);
    return stack;
}

void sb_signal_stack_give_back(void *stack) {
    sb_mutex_lock(&lock);
    const bool has_room = pooled < POOL_SIZE;
    if (has_room) pool[pooled++] = stack;
    sb_mutex_unlock(&lock);
    if (!has_room) sb_pages_free(stack, sb_signal_stack_size());
}

SB_AFTER_FORK {
    /* If the parent was in the middle of a change, its stacks are given up. */
    if (atomic_load(&lock.state) != 0) pooled = 0;
    sb_mutex_reset(&lock);
}

/* A small stack of ours must not take handlers that would have had the thread's whole stack. */
static bool may_stand_in_for_none(void) {
    return !sb_address_space_is_scarce() || !sb_signal_host_wants_stacks();
}

/* Puts ours in place of a host's stack that is absent or cannot hold even one sample. */
static void review(void) {
    stack_t now;
    if (sb_libc()->sigaltstack(NULL, &now) != 0) return;
    if (own && now.ss_sp == own) {
        if (host_stack.ss_size == 0 && !may_stand_in_for_none())
            sb_libc()->sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
        return;
    }
    const size_t frame = frame_size();
    const size_t size = now.ss_flags & SS_DISABLE ? 0 : now.ss_size;
    if (own && size < frame + SB_HANDLER_STACK && (size > 0 || may_stand_in_for_none())) {
        host_stack = (stack_t){.ss_sp = size ? now.ss_sp : NULL, .ss_size = size};
        sb_libc()->sigaltstack(&(stack_t){.ss_sp = own, .ss_size = sb_signal_stack_size()}, NULL);
    } else if (size > 0 && size < 2 * frame + SB_HANDLER_STACK + HOST_HANDLER_STACK) {
        sb_signal_avoid_host_handlers();
    }
}

void sb_signal_stack_install(void *stack) {
    if (!own) own = stack ? stack : sb_signal_stack_take();
    review();
}

void sb_signal_stack_host_handles(void) {
    const int saved_errno = errno;
    if (own && !may_stand_in_for_none()) review();
    errno = saved_errno;
}

void sb_signal_stack_remove(void) {
    stack_t now;
    if (!own || sb_libc()->sigaltstack(NULL, &now) != 0) return;
    /* A stack that cannot be taken out of use cannot be given to another thread either. */
    if (now.ss_sp == own && sb_libc()->sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) != 0)
        return;
    sb_signal_stack_give_back(own);
    own = NULL;
}

int sb_signal_stack_host_set(const stack_t *stack, stack_t *previous) {
    const int result = sb_libc()->sigaltstack(stack, previous);
    if (result != 0) return result;
    /* A handler that asks where it is running gets the truth. */
    if (previous && own && previous->ss_sp == own && !(previous->ss_flags & SS_ONSTACK)) {
        *previous = host_stack;
        previous->ss_flags = host_stack.ss_size ? 0 : SS_DISABLE;
    }
    if (stack) review();
    return 0;
}
