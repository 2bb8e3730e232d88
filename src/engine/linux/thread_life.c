#include "engine/linux/thread_life.h"

#include "arch/registers.h"
#include "base/after_fork.h"
#include "base/tasks.h"
#include "engine/linux/shared_signal.h"
#include "engine/linux/signal_stack.h"
#include "os/linux/libc.h"
#include "os/linux/threads.h"

#include <errno.h>

/* Travels at the top of the thread's future signal stack, since an allocator that starts a thread
 * of its own may be holding its lock. */
typedef struct birth {
    void *(*routine)(void *);
    void *argument;
    size_t stack_size;
    uint64_t host_blocks;
    bool is_ours;
} birth;

static pthread_key_t exit_key;
static atomic_bool has_exit_key;
static const char rounds[2];
static _Atomic(const sb_thread_follower *) follower;

atomic_bool sb_thread_life_sees_all;

void sb_thread_life_follow(const sb_thread_follower *new_follower) {
    follower = new_follower;
}

SB_AFTER_FORK {
    follower = NULL;
}

static birth *birth_in(void *signal_stack) {
    return (birth *)(void *)((char *)signal_stack + sb_signal_stack_size()) - 1;
}

/* Waits out the first round of destructors, so that the host's are still sampled. */
static void on_thread_exit(void *round) {
    if (round == &rounds[0] && pthread_setspecific(exit_key, &rounds[1]) == 0) return;
    const sb_thread_follower *told = follower;
    if (told && told->ends) told->ends();
    sb_signal_stack_remove();
}

static bool prepare_thread(void *signal_stack, uint64_t host_blocks) {
    const bool reports_exit = has_exit_key && pthread_setspecific(exit_key, &rounds[0]) == 0;
    if (reports_exit) sb_signal_stack_install(signal_stack);
    if (!reports_exit && signal_stack) sb_signal_stack_give_back(signal_stack);
    sb_signal_unblock(host_blocks);
    return reports_exit;
}

bool sb_thread_life_adopt_self(void) {
    if (!has_exit_key) has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
    return prepare_thread(NULL, 0);
}

SB_NOINLINE static void begin_thread(void *signal_stack) {
    const birth born = *birth_in(signal_stack);
    if (born.is_ours) {
        sb_thread_mark_as_ours();
        sb_signal_stack_give_back(signal_stack);
        return;
    }
    sb_thread_stack_declare(born.stack_size);
    const bool reports_exit = prepare_thread(signal_stack, born.host_blocks);
    const sb_thread_follower *told = follower;
    if (reports_exit && told && told->begins)
        told->begins(sb_function_code((uintptr_t)born.routine));
    errno = 0;
}

/* Ends in a tail call, so that optimised builds leave no frame of ours under the host's. */
static void *run_thread(void *signal_stack) {
    void *(*routine)(void *) = birth_in(signal_stack)->routine;
    void *argument = birth_in(signal_stack)->argument;
    begin_thread(signal_stack);
    return routine(argument);
}

static size_t stack_size_of(const pthread_attr_t *attributes) {
    pthread_attr_t defaults;
    size_t size = 0;
    if (!attributes) pthread_attr_init(&defaults);
    pthread_attr_getstacksize(attributes ? attributes : &defaults, &size);
    if (!attributes) pthread_attr_destroy(&defaults);
    return size;
}

int sb_thread_life_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*routine)(void *), void *argument) {
    void *signal_stack = follower || sb_thread_is_ours() ? sb_signal_stack_take() : NULL;
    if (!signal_stack) return sb_libc()->pthread_create(thread, attributes, routine, argument);
    *birth_in(signal_stack) = (birth){routine, argument, stack_size_of(attributes),
                                      sb_signal_host_blocks(), sb_thread_is_ours()};
    const int error = sb_libc()->pthread_create(thread, attributes, run_thread, signal_stack);
    if (error != 0) sb_signal_stack_give_back(signal_stack);
    return error;
}
