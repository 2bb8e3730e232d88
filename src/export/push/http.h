/* http.h: posts requests to the endpoint over a connection that is kept between them. */
#pragma once

#include "export/push/libcurl.h"
#include "export/push/protocol.h"

#include <stdatomic.h>

typedef struct sb_http {
    const sb_config *config;
    void (*at_exit)(void); /* as for sb_libcurl_load */
    const sb_libcurl *curl;
    CURLM *multi;
    CURL *easy;
} sb_http;

/* Loads libcurl ahead of the first request. */
void sb_http_prepare(sb_http *http);
/* Gives up at `deadline`, which another thread may bring forward meanwhile. */
sb_verdict sb_http_post(sb_http *http, const sb_request *request, const _Atomic int64_t *deadline);
void sb_http_close(sb_http *http);
