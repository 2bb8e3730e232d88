/* answer.h: turns a profile into the body of a response. */
#pragma once

#include "config/pairs.h"
#include "profile/profile.h"
#include "serve/question.h"

/* `remark` may be NULL. Leaves `out` empty if memory ran out. */
void sb_answer_encode(const sb_profile *profile, const sb_wish *wish, const sb_pairs *labels,
                      const char *remark, sb_buffer *out);
