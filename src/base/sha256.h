/* sha256.h: SHA-256, to identify files. Nothing secret depends on it. */
#pragma once

#include "base/common.h"

#define SB_SHA256_SIZE 32

void sb_sha256(const uint8_t *bytes, size_t size, uint8_t out[SB_SHA256_SIZE]);
