/* loaded.h: the modules that may be unloaded at any moment. One is recorded when a stack first
 * meets it, with a private copy of its unwind tables, and is kept while a frame may refer to it. */
#pragma once

#include "code/module.h"

/* No module is freed between these two. They never wait. */
SB_SIGNAL_SAFE void sb_modules_begin_reading(void);
SB_SIGNAL_SAFE void sb_modules_end_reading(void);

/* A recorded module that is, right now, loaded at this address. */
SB_SIGNAL_SAFE const sb_module *sb_modules_find_loaded(uintptr_t address);
void sb_modules_visit_loaded(sb_module_visitor *visit);
sb_module *sb_modules_tagged(unsigned tag); /* or NULL */
/* Rises whenever a module is recorded. */
unsigned sb_modules_discoveries(void);

/* Asks the loader and records the answer; NULL for generated code. Unless it `may_be_code`, an
 * address that is in no module is not remembered as such. */
const sb_module *sb_modules_discover(uintptr_t address, bool may_be_code);
/* Takes over a module of `allocation_size` bytes from sb_pages_alloc, or frees it and returns
 * false. */
bool sb_modules_record(sb_module *module);
bool sb_modules_have_room_for_jit(void);
/* Collector only. The module for what a child has loaded: ours if it is the same, or else a foreign
 * one, which no search by address finds. NULL if there is no room. */
const sb_module *sb_modules_adopt(const sb_image *image);
/* True if discovery found nothing near this address and nothing has been loaded since. */
SB_SIGNAL_SAFE bool sb_modules_known_to_lack(uintptr_t address);

/* The rest is for the collector. */

/* Notices new code where there was none. */
void sb_modules_review_lacks(void);
/* Notes that the current interval refers to the frames' modules. */
void sb_modules_keep(const uint64_t *frames, size_t count);
/* Starts an interval, and forgets unloaded modules that neither of the last two referred to. */
void sb_modules_next_interval(void);
