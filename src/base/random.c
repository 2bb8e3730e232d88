#include "base/random.h"

#include "base/after_fork.h"
#include "base/hash.h"
#include "base/text.h"
#include "os/clock.h"
#include "os/process.h"

#include <stdatomic.h>

static _Atomic uint64_t sequence;

void sb_random_seed(void) {
    uint64_t seed = sb_hash_mix((uint64_t)sb_clock_unix(), (uint64_t)sb_process_id());
    atomic_store(&sequence, sb_hash_mix(seed, sb_process_entropy()));
}

SB_AFTER_FORK {
    sb_random_seed();
}

uint64_t sb_random(void) {
    uint64_t next = atomic_fetch_add_explicit(&sequence, 1, memory_order_relaxed);
    return sb_hash_mix(sb_hash_mix(sb_hash_mix(0, next), 1), 2);
}

int64_t sb_random_up_to(int64_t limit) {
    return limit > 1 ? 1 + (int64_t)(sb_random() % (uint64_t)limit) : 1;
}

double sb_random_fraction(void) {
    return (double)((sb_random() >> 11) + 1) / (double)(UINT64_C(1) << 53);
}

int64_t sb_random_round(double value) {
    return (int64_t)(value + (1 - sb_random_fraction()));
}

void sb_random_uuid(uint8_t uuid[SB_UUID_SIZE]) {
    const uint64_t words[2] = {sb_random(), sb_hash_mix(sb_random(), (uint64_t)sb_clock_unix())};
    memcpy(uuid, words, SB_UUID_SIZE);
    uuid[6] = (uint8_t)((uuid[6] & 0x0F) | 0x40); /* version 4 */
    uuid[8] = (uint8_t)((uuid[8] & 0x3F) | 0x80); /* the standard variant */
}

void sb_uuid_text(const uint8_t uuid[SB_UUID_SIZE], char text[SB_UUID_TEXT_SIZE]) {
    static const size_t groups[] = {4, 2, 2, 2, 6};
    for (size_t i = 0; i < SB_COUNT_OF(groups); i++) {
        if (i > 0) *text++ = '-';
        sb_hex_encode(uuid, groups[i], text);
        uuid += groups[i];
        text += 2 * groups[i];
    }
}
