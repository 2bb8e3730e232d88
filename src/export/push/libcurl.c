#include "export/push/libcurl.h"

#include "base/fork_gate.h"

#include <stdlib.h>

static const char *resolve(sb_libcurl *curl) {
#ifdef SB_LINK_CURL
#define ASSIGN(function) curl->function = function;
    SB_LIBCURL_FUNCTIONS(ASSIGN)
    return NULL;
#else
#define SYMBOL(function) {#function, offsetof(sb_libcurl, function)},
    static const sb_library_symbol symbols[] = {SB_LIBCURL_FUNCTIONS(SYMBOL)};
    return sb_library_load(SB_LIBRARY_CURL, symbols, SB_COUNT_OF(symbols), curl);
#endif
}

const sb_libcurl *sb_libcurl_load(void (*at_exit)(void), const char **problem) {
    static sb_libcurl curl;
    static bool loaded;
    if (loaded) return &curl;
    *problem = resolve(&curl);
    if (*problem) return NULL;
    sb_fork_gate_enter();
    const CURLcode code = curl.curl_global_init(CURL_GLOBAL_DEFAULT);
    loaded = code == CURLE_OK;
    if (loaded) atexit(at_exit);
    sb_fork_gate_leave();
    if (!loaded) *problem = curl.curl_easy_strerror(code);
    return loaded ? &curl : NULL;
}
