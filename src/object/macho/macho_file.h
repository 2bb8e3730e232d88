/* macho_file.h: what the load commands of a 64-bit Mach-O image say about it, once it is mapped.
 * They are not trusted: each range is empty or lies within the segment that should hold it. */
#pragma once

#include "base/common.h"

#define SB_MACHO_HEADER_SIZE 32
#define SB_MACHO_SYMBOL_SIZE 16
#define SB_MACHO_CODE_SECTIONS 16

/* By run-time address. */
typedef struct sb_macho_range {
    uintptr_t start;
    size_t size;
} sb_macho_range;

typedef struct sb_macho_code {
    sb_macho_range range;
    uint32_t stub_size;  /* 0 unless the section holds the linker's stubs */
    uint32_t first_stub; /* its place among the indirect symbols */
} sb_macho_code;

typedef struct sb_macho {
    uintptr_t slide; /* run-time address minus the address in the file */
    bool is_program;
    bool is_permanent; /* dyld never unloads it */
    uintptr_t witness; /* a word that tells it from other images */
    sb_macho_range uuid;
    sb_macho_range text; /* begins with the header */
    sb_macho_range unwind_info, eh_frame;
    sb_macho_code code[SB_MACHO_CODE_SECTIONS];
    size_t code_count;
    /* In the shared cache, all the libraries have one table of strings. */
    sb_macho_range symbols, strings, indirect_symbols, function_starts;
} sb_macho;

static inline bool sb_macho_holds(sb_macho_range range, uintptr_t address) {
    return address - range.start < range.size;
}

/* The size of the header and its commands, from the header alone. 0 if it is not one. */
size_t sb_macho_size(const void *header);

/* `bytes` is the header with its commands, or a copy, of the image that is mapped at `address`. */
bool sb_macho_parse(const void *bytes, size_t size, uintptr_t address, sb_macho *out);
