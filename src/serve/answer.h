/* answer.h: turns a profile into the body of a response. */
#pragma once

#include "export/identity.h"
#include "profile/profile.h"
#include "serve/question.h"

/* `identity` and `remark` may be NULL. Leaves `out` empty if memory ran out. */
void sb_answer_encode(const sb_profile *profile, const sb_wish *wish, const sb_identity *identity,
                      const char *remark, sb_buffer *out);
