/* os/parcel.h: keeps our threads' private descriptors open while those threads are gone. Meanwhile
 * the parcel is one close-on-exec descriptor in the host's table. */
#pragma once

#include "base/common.h"

/* Whether the calling thread may make the system calls that a parcel takes. */
bool sb_parcel_is_allowed(bool uses_sockets_anyway);

/* On a thread that shares the host's table. */
void sb_parcel_open(void);
void sb_parcel_close(void);

/* On the last thread with the private table, as it ends. Does nothing unless the parcel is open. */
void sb_parcel_fill(void);
/* Whether that would keep anything. */
bool sb_parcel_is_open(void);
/* Gives a new thread that table, with the same numbers. After false, the thread must make a private
 * table afresh before it uses any descriptor. */
bool sb_parcel_unpack(void);
