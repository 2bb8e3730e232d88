/* for_file.h: encodes a profile as STACKBEAT_OUTPUT has it. */
#pragma once

#include "export/identity.h"
#include "profile/profile.h"

/* `format` is as in the settings. Appends to `out`; false if memory ran out. */
bool sb_encode_for_file(const sb_profile *profile, const sb_identity *identity, int64_t format,
                        sb_buffer *out);
