/* file_hash.h: the id that OpenTelemetry calls htlhash, of a file's head, tail and length. */
#pragma once

#include "os/file.h"

#define SB_FILE_HASH_SIZE 33

/* Of the file, or of the bytes at `memory` if that is not NULL. In hexadecimal; "" on failure. */
void sb_file_hash(sb_file file, const uint8_t *memory, uint64_t size, char out[SB_FILE_HASH_SIZE]);
