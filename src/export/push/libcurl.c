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

/* After OPENSSL_cleanup, which the host may have called, libcurl crashes even on plain HTTP. */
static bool tls_is_usable(void) {
    enum { BASE_ONLY = 0x40000 };
    static const sb_library_symbol symbol = {"OPENSSL_init_crypto", 0};
    static int (*initialise)(uint64_t options, const void *settings);
    static bool sought;
    if (!sought) sb_library_load(SB_LIBRARY_CURL, &symbol, 1, (void *)&initialise);
    sought = true;
    sb_fork_gate_enter();
    const bool usable = !initialise || initialise(BASE_ONLY, NULL) == 1;
    sb_fork_gate_leave();
    return usable;
}

const sb_libcurl *sb_libcurl_load(void (*at_exit)(void), const char **problem) {
    static sb_libcurl curl;
    static bool loaded;
    *problem = loaded ? NULL : resolve(&curl);
    if (!*problem && !tls_is_usable()) *problem = "the program has shut OpenSSL down";
    if (*problem) return NULL;
    if (loaded) return &curl;
    sb_fork_gate_enter();
    const CURLcode code = curl.curl_global_init(CURL_GLOBAL_DEFAULT);
    loaded = code == CURLE_OK;
    if (loaded) atexit(at_exit);
    sb_fork_gate_leave();
    if (!loaded) *problem = curl.curl_easy_strerror(code);
    return loaded ? &curl : NULL;
}
