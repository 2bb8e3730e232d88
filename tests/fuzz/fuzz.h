/* fuzz.h: the entry point that libFuzzer calls in each target. */
#pragma once

#include "base/common.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
