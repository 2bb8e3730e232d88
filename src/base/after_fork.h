/* after_fork.h: lets a file say how its own state is reset in a forked child.
 *
 * The parent's other threads are gone there, and may have been half-way through changing anything.
 * So their memory is abandoned, not freed, and locks are reset. Resets run in no particular order.
 */
#pragma once

typedef struct sb_fork_reset {
    void (*run)(void);
    struct sb_fork_reset *next;
} sb_fork_reset;

void sb_after_fork_add(sb_fork_reset *reset);
void sb_after_fork_run(void);

/* Begins the definition of a file's reset. Microsoft's compiler has neither constructors nor fork.
 */
#ifdef __GNUC__
#define SB_AFTER_FORK                                                                              \
    static void after_fork(void);                                                                  \
    __attribute__((constructor(101))) static void add_fork_reset(void) {                           \
        static sb_fork_reset reset = {.run = after_fork};                                          \
        sb_after_fork_add(&reset);                                                                 \
    }                                                                                              \
    static void after_fork(void)
#else
#define SB_AFTER_FORK static inline void after_fork(void)
#endif
