/* libdw.h: the functions of libdw and libelf that we use, loaded on first need. */
#pragma once

#include "os/library.h"
#include "symbol/lookup.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#define SB_LIBDW_FUNCTIONS(X)                                                                      \
    X(elf_version)                                                                                 \
    X(elf_begin)                                                                                   \
    X(elf_rawfile)                                                                                 \
    X(elf_end)                                                                                     \
    X(elf_getscn)                                                                                  \
    X(elf_getdata)                                                                                 \
    X(elf_compress)                                                                                \
    X(gelf_getshdr)                                                                                \
    X(gelf_update_shdr)                                                                            \
    X(dwarf_begin_elf)                                                                             \
    X(dwarf_end)                                                                                   \
    X(dwarf_new_oom_handler)                                                                       \
    X(dwarf_get_units)                                                                             \
    X(dwarf_ranges)                                                                                \
    X(dwarf_tag)                                                                                   \
    X(dwarf_child)                                                                                 \
    X(dwarf_siblingof)                                                                             \
    X(dwarf_attr_integrate)                                                                        \
    X(dwarf_formstring)                                                                            \
    X(dwarf_formudata)                                                                             \
    X(dwarf_attr)                                                                                  \
    X(dwarf_formref_die)                                                                           \
    X(dwarf_diecu)                                                                                 \
    X(dwarf_lowpc)                                                                                 \
    X(dwarf_cu_info)                                                                               \
    X(dwarf_setalt)                                                                                \
    X(elf_memory)                                                                                  \
    X(dwarf_getsrcfiles)                                                                           \
    X(dwarf_filesrc)

typedef struct sb_libdw {
    SB_LIBDW_FUNCTIONS(SB_LIBRARY_POINTER)
} sb_libdw;

static inline const char *sb_die_text(const sb_libdw *dw, Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dw->dwarf_formstring(dw->dwarf_attr_integrate(die, name, &attribute));
}

static inline uint64_t sb_die_number(const sb_libdw *dw, Dwarf_Die *die, unsigned name,
                                     uint64_t otherwise) {
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    Dwarf_Attribute *found = dw->dwarf_attr_integrate(die, name, &attribute);
    return dw->dwarf_formudata(found, &value) == 0 ? value : otherwise;
}

static inline const char *sb_die_linker_name(const sb_libdw *dw, Dwarf_Die *die) {
    const char *name = sb_die_text(dw, die, DW_AT_linkage_name);
    return name ? name : sb_die_text(dw, die, DW_AT_MIPS_linkage_name);
}
