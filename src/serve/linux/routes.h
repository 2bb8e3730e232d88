/* routes.h: what a request means. */
#pragma once

#include "serve/linux/message.h"
#include "serve/question.h"
#include "serve/server.h"

#define SB_LONGEST_WINDOW (3600 * SB_SECOND)
#define SB_HIGHEST_REQUESTED_HZ 1000

/* Answers it, or else gives a response without a status, and says what to ask the collector. */
sb_response sb_route_request(const sb_asking *asking, const sb_server_setup *setup, sb_wish *out);
