/* modules.h: what code is at an address, from any source. A source answers with a module, which has
 * the code's unwind tables and leads to its names. */
#pragma once

#include "code/loaded.h"
#include "code/permanent.h"

/* Between sb_modules_begin_reading and its end, or on the collector. */
SB_SIGNAL_SAFE const sb_module *sb_modules_find(uintptr_t address);
/* The module of a frame that was passed to sb_modules_keep; NULL if there is none. */
const sb_module *sb_modules_of_frame(uint64_t frame);

/* The rest is for the collector. */

void sb_modules_visit(sb_module_visitor *visit);
/* Call often: opens the files of new modules, and notices new code where there was none. */
void sb_modules_refresh(void);
/* While the exporter is idle: closes the files that a lowered limit has put in its way. */
void sb_modules_make_way(void);
/* Before the collector's descriptors go away. */
void sb_modules_close_files(void);
/* On any thread, once they have gone, as they have in a forked child. */
void sb_modules_forget_files(void);
