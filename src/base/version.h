/* version.h: the release, as text. */
#pragma once

#include "stackbeat.h"

#define SB_TEXT_OF(number) #number
#define SB_DOTTED(major, minor, patch) SB_TEXT_OF(major) "." SB_TEXT_OF(minor) "." SB_TEXT_OF(patch)
#define SB_VERSION                                                                                 \
    SB_DOTTED(STACKBEAT_VERSION_MAJOR, STACKBEAT_VERSION_MINOR, STACKBEAT_VERSION_PATCH)
