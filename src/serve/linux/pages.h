/* pages.h: the answers that need no profile. */
#pragma once

#include "serve/linux/message.h"
#include "serve/server.h"

#define SB_PPROF_PATH "/debug/pprof/"
#define SB_STATUS_PATH "/debug/stackbeat/status"

/* `host` is the client's name for us, and may be anything. */
sb_response sb_page_index(const sb_server_setup *setup, const char *host);
sb_response sb_page_status(const sb_server_setup *setup);
sb_response sb_page_metrics(const sb_server_setup *setup);
