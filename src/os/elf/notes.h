/* notes.h: finds the GNU build id among ELF notes. Never allocates. */
#pragma once

#include "base/common.h"

/* Returns the id, of at most SB_BUILD_ID_MAX bytes, or NULL. */
const uint8_t *sb_elf_find_build_id(const uint8_t *notes, size_t size, size_t alignment,
                                    size_t *id_size);
