#include "kinds/mmap/ranges.h"

#include <string.h>

/* How many end above the address. */
static size_t count_above(const sb_ranges *ranges, uintptr_t address) {
    size_t low = 0;
    for (size_t high = sb_ranges_count(ranges); low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (sb_ranges_at(ranges, middle)->end > address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const sb_range *sb_ranges_from(const sb_ranges *ranges, uintptr_t address) {
    const size_t count = count_above(ranges, address);
    return count > 0 ? sb_ranges_at(ranges, count - 1) : NULL;
}

bool sb_ranges_set(sb_ranges *ranges, sb_range range) {
    if (range.end <= range.start) return true;
    const size_t end = count_above(ranges, range.start);
    size_t first = end;
    while (first > 0 && sb_ranges_at(ranges, first - 1)->start < range.end) first--;
    sb_range parts[3];
    size_t count = 0;
    if (first < end && sb_ranges_at(ranges, first)->end > range.end)
        parts[count++] = (sb_range){range.end, sb_ranges_at(ranges, first)->end,
                                    sb_ranges_at(ranges, first)->owner};
    if (range.owner != SB_NONE) parts[count++] = range;
    if (first < end && sb_ranges_at(ranges, end - 1)->start < range.start)
        parts[count++] = (sb_range){sb_ranges_at(ranges, end - 1)->start, range.start,
                                    sb_ranges_at(ranges, end - 1)->owner};
    const size_t total = sb_ranges_count(ranges);
    const bool fits =
        count <= end - first || (total + count <= SB_MOST_RANGES &&
                                 sb_buffer_reserve(&ranges->items, count * sizeof range));
    if (!fits) count = end - first;
    if (count == 0 && first == end) return fits;
    memmove(sb_ranges_at(ranges, first + count), sb_ranges_at(ranges, end),
            (total - end) * sizeof range);
    memcpy(sb_ranges_at(ranges, first), parts, count * sizeof range);
    ranges->items.size = (total + count - (end - first)) * sizeof range;
    return fits;
}
