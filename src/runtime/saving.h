/* saving.h: a call of stackbeat_save_recent, on its way from the host's thread by the collector to
 * the exporter. There is one at a time. */
#pragma once

#include "export/identity.h"
#include "kinds/books.h"
#include "runtime/resolve.h"

/* As a run starts. Frees nothing that it finds: in a forked child that is the parent's. */
void sb_saving_reset(void);

/* On the host's thread, with the control lock. Logs why it refuses. */
stackbeat_status sb_saving_order(const sb_config *config, const char *path, int64_t duration,
                                 unsigned *number);
/* Needs no lock, and may outlast the run. */
stackbeat_status sb_saving_await(unsigned number, int64_t deadline);

/* For the collector. It gathers after an update, while the exporter is idle. */
bool sb_saving_is_due(void);
void sb_saving_wait_until(int64_t time); /* refuses orders before then */
void sb_saving_gather(const sb_books *books, const sb_config *config);

/* For the exporter. `identity` is NULL if memory ran out. */
void sb_saving_write(sb_symbolizer *symbolizer, sb_omissions omitted, const sb_identity *identity,
                     const sb_config *config);
