#include "base/sha256.h"

#include <string.h>

#define BLOCK ((size_t)64)

/* The fractions of the cube roots of the first primes. */
static const uint32_t round_constants[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

static uint32_t turn(uint32_t word, unsigned bits) {
    return word >> bits | word << (32 - bits);
}

static void absorb(uint32_t state[8], const uint8_t *block) {
    uint32_t words[64] = {0};
    for (size_t i = 0; i < BLOCK; i++) words[i / 4] = words[i / 4] << 8 | block[i];
    for (size_t i = 16; i < 64; i++) {
        const uint32_t older = words[i - 15];
        const uint32_t newer = words[i - 2];
        words[i] = words[i - 16] + (turn(older, 7) ^ turn(older, 18) ^ older >> 3) + words[i - 7] +
                   (turn(newer, 17) ^ turn(newer, 19) ^ newer >> 10);
    }
    uint32_t v[8];
    memcpy(v, state, sizeof v);
    for (size_t i = 0; i < 64; i++) {
        const uint32_t chosen = v[7] + (turn(v[4], 6) ^ turn(v[4], 11) ^ turn(v[4], 25)) +
                                ((v[4] & v[5]) ^ (~v[4] & v[6])) + round_constants[i] + words[i];
        const uint32_t voted = (turn(v[0], 2) ^ turn(v[0], 13) ^ turn(v[0], 22)) +
                               ((v[0] & v[1]) ^ (v[0] & v[2]) ^ (v[1] & v[2]));
        memmove(v + 1, v, 7 * sizeof *v);
        v[4] += chosen;
        v[0] = chosen + voted;
    }
    for (size_t i = 0; i < 8; i++) state[i] += v[i];
}

void sb_sha256(const uint8_t *bytes, size_t size, uint8_t out[SB_SHA256_SIZE]) {
    /* Those of their square roots. */
    uint32_t state[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                         0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
    const size_t left = size % BLOCK;
    for (size_t at = 0; at < size - left; at += BLOCK) absorb(state, bytes + at);
    uint8_t tail[2 * BLOCK] = {0};
    const size_t tail_size = sb_align_up(left + 1 + sizeof(uint64_t), BLOCK);
    memcpy(tail, bytes + size - left, left);
    tail[left] = 0x80;
    for (size_t i = 0; i < 8; i++) tail[tail_size - 1 - i] = (uint8_t)((uint64_t)size * 8 >> 8 * i);
    for (size_t at = 0; at < tail_size; at += BLOCK) absorb(state, tail + at);
    for (size_t i = 0; i < SB_SHA256_SIZE; i++) out[i] = (uint8_t)(state[i / 4] >> 8 * (3 - i % 4));
}
