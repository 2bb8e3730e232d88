/* modules.h: which module's code is at an address, for the signal handler and for naming frames.
 *
 * Permanent modules came with the program and are read in place. Any other module may be unloaded
 * at any moment, so it is recorded when a stack first meets it, with a private copy of its unwind
 * tables, and is remembered for as long as a frame may refer to it. */
#pragma once

#include "os/file.h"
#include "os/images.h"

#include <stdatomic.h>

typedef struct sb_module {
    sb_image image;
    sb_unwind_tables tables;
    unsigned tag;    /* 0 if permanent; reused after the module is forgotten */
    uint64_t serial; /* never reused */
    size_t allocation_size;
    uint64_t last_interval; /* the last in which a frame referred to it */
    /* Set by sb_module_open_file. */
    bool file_sought;
    _Atomic sb_file file;
    _Atomic(char *) real_path; /* NULL if image.path is absolute */
} sb_module;

SB_SIGNAL_SAFE static inline bool sb_module_holds(const sb_module *module, uintptr_t address) {
    return address >= module->image.start && address < module->image.end;
}

/* Lists the permanent modules, once. False if that failed. */
bool sb_modules_init(void);
SB_SIGNAL_SAFE const sb_module *sb_modules_find_permanent(uintptr_t address);
const sb_module *sb_modules_program(void);

/* No module is freed between these two. They never wait. */
SB_SIGNAL_SAFE void sb_modules_begin_reading(void);
SB_SIGNAL_SAFE void sb_modules_end_reading(void);

/* A recorded module that is, right now, loaded at this address. */
SB_SIGNAL_SAFE const sb_module *sb_modules_find_loaded(uintptr_t address);
/* Asks the loader and records the answer; NULL for generated code. */
const sb_module *sb_modules_discover(uintptr_t address);
/* True if discovery found nothing near this address and nothing has been loaded since. */
SB_SIGNAL_SAFE bool sb_modules_known_to_lack(uintptr_t address);

/* The module of a frame that was passed to sb_modules_keep; NULL if there is none. */
const sb_module *sb_modules_of_frame(uint64_t frame);

/* The rest is for the collector. */

/* Notes that the current interval refers to the frames' modules. */
void sb_modules_keep(const uint64_t *frames, size_t count);
/* Call often: opens the files of new modules, and notices new code where there was none. */
void sb_modules_refresh(void);
/* Starts an interval, and forgets unloaded modules that neither of the last two referred to. */
void sb_modules_next_interval(void);
/* Before the collector's descriptors go away. */
void sb_modules_close_files(void);
