/* trend.h: whether an amount keeps growing. Zero has no past.
 *
 * It does if it has reached a new height at half of the last eight checks, and at one of the last
 * three. An amount that only wavers seldom does, and ever more seldom. */
#pragma once

#include "base/common.h"

typedef struct sb_trend {
    int64_t highest;
    uint8_t records; /* a bit for each check, the latest lowest */
} sb_trend;

static inline sb_trend sb_trend_after(sb_trend trend, int64_t amount) {
    return (sb_trend){SB_MAX(trend.highest, amount),
                      (uint8_t)(trend.records << 1 | (amount > trend.highest))};
}

static inline bool sb_trend_is_rising(sb_trend trend, int64_t amount) {
    if (amount > trend.highest) trend = sb_trend_after(trend, amount);
    int records = 0;
    for (unsigned rest = trend.records; rest; rest &= rest - 1) records++;
    return records >= 4 && (trend.records & 7) && amount >= trend.highest - trend.highest / 10;
}
