#include "cli/read/units.h"

#include "base/text.h"

const char *sb_unit_base(const char *name, int64_t *scale) {
    /* pprof's names, whose sizes go by 1024, and OpenTelemetry's symbols. */
    static const struct {
        const char *base, *names;
        int64_t scale;
    } units[] = {
        {"nanoseconds", "nanoseconds nanosecond ns", 1},
        {"nanoseconds", "microseconds microsecond us \xC2\xB5s \xCE\xBCs", 1000},
        {"nanoseconds", "milliseconds millisecond ms", SB_MILLISECOND},
        {"nanoseconds", "seconds second sec s", SB_SECOND},
        {"nanoseconds", "minutes minute min", 60 * SB_SECOND},
        {"nanoseconds", "hours hour hrs hr h", 3600 * SB_SECOND},
        {"nanoseconds", "days day d", 86400 * SB_SECOND},
        {"bytes", "bytes byte B By", 1},
        {"bytes", "kilobytes kilobyte kbyte KB KiB KiBy", INT64_C(1) << 10},
        {"bytes", "megabytes megabyte mbyte MB MiB MiBy", INT64_C(1) << 20},
        {"bytes", "gigabytes gigabyte gbyte GB GiB GiBy", INT64_C(1) << 30},
        {"bytes", "terabytes terabyte tbyte TB TiB TiBy", INT64_C(1) << 40},
        {"bytes", "petabytes petabyte pbyte PB PiB PiBy", INT64_C(1) << 50},
        {"bytes", "kBy", 1000},
        {"bytes", "MBy", 1000000},
        {"bytes", "GBy", 1000000000},
        {"bytes", "TBy", 1000000000000},
    };
    for (size_t i = 0; i < SB_COUNT_OF(units); i++) {
        *scale = units[i].scale;
        if (sb_slice_is_among(sb_slice_of(name), units[i].names)) return units[i].base;
    }
    *scale = 1;
    return name;
}
