/* module.h: a stretch of code from any source, with what it takes to unwind and to name it. */
#pragma once

#include "object/frame_table.h"
#include "os/file.h"
#include "os/images.h"

#include <stdatomic.h>

typedef struct sb_module {
    sb_image image;
    sb_unwind_tables tables;
    unsigned tag;    /* 0 if permanent; reused after the module is forgotten */
    uint64_t serial; /* never reused */
    size_t allocation_size;
    uint64_t last_interval;       /* the last in which a frame referred to it */
    const sb_eh_entry *jit_entry; /* for generated code, which has this in place of tables */
    bool is_foreign; /* known only by the word of another process, perhaps a less privileged one */
    /* Tables that only its files have. A walk asks for them, and the collector supplies them. */
    atomic_bool wants_file_tables;
    bool file_tables_sought;
    _Atomic(sb_frame_table *) file_tables;
    atomic_bool is_search_logged; /* that for its debug file */
    /* Set by sb_module_open_file. */
    bool file_sought;
    _Atomic sb_file file;
    _Atomic(char *) real_path; /* NULL if image.path is absolute */
} sb_module;

SB_SIGNAL_SAFE static inline bool sb_module_holds(const sb_module *module, uintptr_t address) {
    return address >= module->image.start && address < module->image.end;
}

/* For zeroed memory. The image's path and tables are not copied. */
void sb_module_init(sb_module *module, const sb_image *image);

/* For code that the module's own tables do not describe. */
SB_SIGNAL_SAFE void sb_module_want_file_tables(const sb_module *module);
/* Whether any module has had that wish since the last call. */
bool sb_modules_take_table_wishes(void);

SB_SIGNAL_SAFE bool sb_modules_include_hotspot(void);

typedef void sb_module_visitor(sb_module *module);
