/* thread_life.h: follows a host thread from its first instruction to its last destructor. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* What the wrapper of pthread_create does. */
int sb_thread_life_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*routine)(void *), void *argument);

/* For the thread that starts the profiler. Returns whether its exit will be reported. */
bool sb_thread_life_adopt_self(void);

/* Told on a thread that has just begun, and on one that is about to end. Either may be NULL. */
typedef struct sb_thread_follower {
    void (*begins)(uintptr_t start_routine);
    void (*ends)(void);
} sb_thread_follower;

/* While there is one, new threads are prepared for our signal. */
void sb_thread_life_follow(const sb_thread_follower *follower);

/* Set if every call of pthread_create reaches the wrapper, even from code that is loaded later. */
extern atomic_bool sb_thread_life_sees_all;
