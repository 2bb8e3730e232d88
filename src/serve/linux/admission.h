/* admission.h: who may ask. Each gives a refusal, or a response without a status. */
#pragma once

#include "serve/linux/listeners.h"
#include "serve/linux/message.h"

/* As soon as it has connected to a Unix socket. */
sb_response sb_admit_peer(sb_file socket);
sb_response sb_admit_request(const sb_asking *asking, sb_audience audience,
                             const sb_config *config);

/* Before the host can give up its privileges. Returns false, and logs, if there is a file that
 * cannot be used. */
bool sb_admission_read_token(const sb_config *config);
