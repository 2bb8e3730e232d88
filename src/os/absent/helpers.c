#include "os/helpers.h"

sb_helpers sb_helpers_named(const char *name) {
    (void)name;
    return SB_NO_HELPERS;
}
