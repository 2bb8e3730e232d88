/* fork_gate.h: keeps a fork from happening while one of our threads is inside the loader or a TLS
 * library. The child shares those with the host, and would find their locks held for ever. */
#pragma once

#include <stdbool.h>

/* Around such a call. Several threads may be inside at once; calls do not nest. */
void sb_fork_gate_enter(void);
void sb_fork_gate_leave(void);
/* Whether a fork is waiting for those inside. */
bool sb_fork_gate_is_closing(void);
bool sb_fork_gate_is_occupied(void);

/* Before a fork: waits, for a bounded time, until nobody is inside, and keeps it so. */
void sb_fork_gate_close(void);
void sb_fork_gate_open(void); /* in the parent */
