/* For the systems on which our threads have no descriptors of their own. */
#include "os/parcel.h"

bool sb_parcel_is_allowed(bool uses_sockets_anyway) {
    (void)uses_sockets_anyway;
    return false;
}

void sb_parcel_open(void) {}

void sb_parcel_close(void) {}

void sb_parcel_fill(void) {}

bool sb_parcel_is_open(void) {
    return false;
}

bool sb_parcel_unpack(void) {
    return false;
}
