/* random.h: numbers for timer phases, retry jitter and ids. Not for secrets. */
#pragma once

#include "base/common.h"

void sb_random_seed(void);
uint64_t sb_random(void);
/* Uniform in [1, limit]. */
int64_t sb_random_up_to(int64_t limit);
/* Uniform in (0, 1]. */
double sb_random_fraction(void);
/* Rounds up or down so that the expected value is kept. */
int64_t sb_random_round(double value);

#define SB_UUID_SIZE 16
#define SB_UUID_TEXT_SIZE 37
void sb_random_uuid(uint8_t uuid[SB_UUID_SIZE]);
void sb_uuid_text(const uint8_t uuid[SB_UUID_SIZE], char text[SB_UUID_TEXT_SIZE]);
