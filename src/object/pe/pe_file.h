/* pe_file.h: reads a PE image, from its file or from where it is loaded. Nothing in it is trusted,
 * and it may be unloaded meanwhile. Addresses are offsets from the image's base. Allocates nothing.
 */
#pragma once

#include "os/file.h"
#include "os/images.h"

#define SB_PE_SECTIONS_MAX 96

enum { SB_PE_EXPORTS = 0, SB_PE_IMPORTS = 1, SB_PE_FUNCTIONS = 3, SB_PE_DEBUG = 6, SB_PE_TABLES };
enum { SB_PE_X86 = 0x14C, SB_PE_ARM64 = 0xAA64 };

/* These three are laid out as in the file. */
typedef struct sb_pe_header {
    uint32_t signature;
    uint16_t machine;
    uint16_t section_count;
    uint32_t timestamp;
    uint32_t symbols_offset;
    uint32_t symbol_count;
    uint16_t optional_size;
    uint16_t flags;
} sb_pe_header;

typedef struct sb_pe_section {
    char name[8];
    uint32_t size;
    uint32_t address;
    uint32_t file_size;
    uint32_t file_offset;
    uint32_t unused[3];
    uint32_t flags;
} sb_pe_section;

typedef struct sb_pe_table {
    uint32_t address;
    uint32_t size;
} sb_pe_table;

typedef struct sb_pe {
    sb_file file;   /* or SB_NO_FILE */
    uintptr_t base; /* otherwise */
    uint32_t header_offset;
    uint32_t image_size;
    sb_pe_header header;
    sb_pe_table tables[SB_PE_TABLES];
    sb_pe_section sections[SB_PE_SECTIONS_MAX];
} sb_pe;

bool sb_pe_open_file(sb_pe *pe, sb_file file);
bool sb_pe_open_loaded(sb_pe *pe, uintptr_t base);

static inline bool sb_pe_is_code(const sb_pe_section *section) {
    return section->flags & UINT32_C(0x20000000);
}
const sb_pe_section *sb_pe_section_at(const sb_pe *pe, uint64_t address); /* or NULL */

/* All or nothing, and within one section. */
bool sb_pe_read(const sb_pe *pe, uint64_t address, void *out, size_t size);
/* Cuts what is too long. False if it is empty or unreadable. */
bool sb_pe_read_text(const sb_pe *pe, uint64_t address, char *out, size_t capacity);

/* A PDB's GUID, then its age, in the order in which their digits are printed. */
#define SB_PDB_ID_SIZE 20

typedef struct sb_pe_identity {
    uint8_t id[SB_PDB_ID_SIZE]; /* without a PDB: the timestamp, then the image's size */
    size_t id_size;
    uint32_t guid_address;     /* 0 without a PDB */
    uint64_t pdb_path_address; /* likewise */
} sb_pe_identity;

sb_pe_identity sb_pe_identify(const sb_pe *pe);
/* `guid` is as in memory. */
void sb_pdb_id(const void *guid, uint32_t age, uint8_t out[SB_PDB_ID_SIZE]);
