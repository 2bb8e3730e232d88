/* libdwarf.h: the functions of libdwarf 2 that are used, once it has been loaded. */
#pragma once

#include "os/library.h"
#include "symbol/lookup.h"

#include <libdwarf.h>

#define SB_LIBDWARF_FUNCTIONS(X)                                                                   \
    X(dwarf_init_path_a)                                                                           \
    X(dwarf_finish)                                                                                \
    X(dwarf_dealloc)                                                                               \
    X(dwarf_dealloc_die)                                                                           \
    X(dwarf_dealloc_attribute)                                                                     \
    X(dwarf_next_cu_header_e)                                                                      \
    X(dwarf_child)                                                                                 \
    X(dwarf_siblingof_c)                                                                           \
    X(dwarf_offdie_b)                                                                              \
    X(dwarf_tag)                                                                                   \
    X(dwarf_attr)                                                                                  \
    X(dwarf_formudata)                                                                             \
    X(dwarf_global_formref)                                                                        \
    X(dwarf_die_text)                                                                              \
    X(dwarf_lowpc)                                                                                 \
    X(dwarf_highpc_b)                                                                              \
    X(dwarf_whatform)                                                                              \
    X(dwarf_get_ranges_b)                                                                          \
    X(dwarf_dealloc_ranges)                                                                        \
    X(dwarf_rnglists_get_rle_head)                                                                 \
    X(dwarf_get_rnglists_entry_fields_a)                                                           \
    X(dwarf_dealloc_rnglists_head)                                                                 \
    X(dwarf_srcfiles)                                                                              \
    X(dwarf_srclines_b)                                                                            \
    X(dwarf_srclines_from_linecontext)                                                             \
    X(dwarf_srclines_dealloc_b)                                                                    \
    X(dwarf_lineaddr)                                                                              \
    X(dwarf_lineno)                                                                                \
    X(dwarf_line_srcfileno)                                                                        \
    X(dwarf_lineendsequence)

typedef struct sb_libdwarf {
    SB_LIBDWARF_FUNCTIONS(SB_LIBRARY_POINTER)
} sb_libdwarf;

/* Gives each query the frames that the file's units have for it. */
void sb_dsym_read_units(const sb_libdwarf *dw, Dwarf_Debug file, const sb_lookup_options *options,
                        sb_batch *batch);
