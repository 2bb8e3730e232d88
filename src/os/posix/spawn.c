/* Starts and ends the profiler's own threads. */
#include "os/posix/real.h"
#include "os/thread.h"

static void *run(void *start) {
    ((sb_thread_start *)start)->main(start);
    return NULL;
}

int sb_thread_spawn(sb_thread_start *start, uintptr_t *handle) {
    pthread_attr_t attributes;
    size_t stack_size = 0;
    pthread_attr_init(&attributes);
    pthread_attr_getstacksize(&attributes, &stack_size);
    if (start->stack_size || stack_size < SB_TASK_STACK)
        pthread_attr_setstacksize(&attributes, SB_MAX(start->stack_size, SB_TASK_STACK));

    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_t thread;
    sb_real_pthread_sigmask(SIG_SETMASK, &all, &previous);
    const int error = sb_real_pthread_create(&thread, &attributes, run, start);
    sb_real_pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    if (error == 0) *handle = (uintptr_t)thread;
    return error;
}

void sb_thread_join(uintptr_t handle) {
    /* A join is a cancellation point, and a host thread must not be cancelled inside our locks. */
    const int cancel_state = sb_thread_defer_cancellation();
    pthread_join((pthread_t)handle, NULL);
    sb_thread_restore_cancellation(cancel_state);
}

void sb_thread_detach(uintptr_t handle) {
    pthread_detach((pthread_t)handle);
}

/* Android has no cancellation. */
int sb_thread_defer_cancellation(void) {
    int state = 0;
#ifndef __ANDROID__
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
#endif
    return state;
}

void sb_thread_restore_cancellation(int state) {
#ifndef __ANDROID__
    pthread_setcancelstate(state, NULL);
#else
    (void)state;
#endif
}
