/* addresses.h: fits an address of code into 48 bits, wherever the system puts its libraries. */
#pragma once

#include "base/common.h"

#define SB_ADDRESS_BITS 48
#define SB_ADDRESS_MASK ((UINT64_C(1) << SB_ADDRESS_BITS) - 1)

#if defined(__sun) && defined(__x86_64__)
/* Libraries are at the top of the address space, where the upper bits repeat the 48th. */
#define SB_PACKS_ADDRESSES true

static inline uint64_t sb_address_pack(uintptr_t address) {
    return address & SB_ADDRESS_MASK;
}
static inline uintptr_t sb_address_unpack(uint64_t bits) {
    return bits >> (SB_ADDRESS_BITS - 1) ? bits | ~SB_ADDRESS_MASK : bits;
}

#elif defined(_AIX)
/* The second highest hexadecimal digit says what kind of segment it is, and code has no others. */
#define SB_PACKS_ADDRESSES true
#define SB_WITHIN_SEGMENTS ((UINT64_C(1) << 44) - 1)

static inline uint64_t sb_address_pack(uintptr_t address) {
    return (address >> 56 & 0xF) << 44 | (address & SB_WITHIN_SEGMENTS);
}
static inline uintptr_t sb_address_unpack(uint64_t bits) {
    return bits >> 44 << 56 | (bits & SB_WITHIN_SEGMENTS);
}

#else
#define SB_PACKS_ADDRESSES false
#define sb_address_pack(address) ((uint64_t)(address))
#define sb_address_unpack(bits) ((uintptr_t)(bits))
#endif

/* False for what cannot be an address of the program's code. */
static inline bool sb_address_fits(uintptr_t address) {
    return sb_address_unpack(sb_address_pack(address) & SB_ADDRESS_MASK) == address;
}
