/* heap.h: what the product holds of the allocator's memory. */
#pragma once

#include <stdint.h>

/* By the sizes that it asked for. */
int64_t bytes_held(void);
