/* http.h: posts requests to the endpoint over a connection that is kept between them. */
#pragma once

#include "export/push/libcurl.h"
#include "export/push/protocol.h"

#include <stdatomic.h>

/* The name of the thread that posts, which libcurl's own threads inherit. */
#define SB_HTTP_THREAD "stackbeat-push"

typedef struct sb_http {
    const sb_config *config;
    void (*at_exit)(void); /* as for sb_libcurl_load */
    const sb_libcurl *curl;
    CURLM *multi;
    CURL *easy;
    struct sb_transfer *transfer; /* under way */
    int64_t looked_up_at;         /* when the last look-up of a name began, or 0 */
    atomic_bool is_interrupted;   /* any thread may set this */
} sb_http;

/* Loads libcurl ahead of the first request. */
void sb_http_prepare(sb_http *http);
/* Gives up at `deadline`, which another thread may bring forward meanwhile. After SB_UNFINISHED,
 * the next call must be for the same request, and goes on with it.  */
sb_verdict sb_http_post(sb_http *http, const sb_request *request, const _Atomic int64_t *deadline);
void sb_http_close(sb_http *http);
