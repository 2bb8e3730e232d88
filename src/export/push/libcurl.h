/* libcurl.h: the functions of libcurl that we use. Linking it would cost every host 6 ms and bring
 * thirty libraries into it, so by default it is loaded when the first push is near. */
#pragma once

#include "os/library.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#define SB_LIBCURL_FUNCTIONS(X)                                                                    \
    X(curl_global_init)                                                                            \
    X(curl_version_info)                                                                           \
    X(curl_easy_init)                                                                              \
    X(curl_easy_setopt)                                                                            \
    X(curl_easy_getinfo)                                                                           \
    X(curl_easy_reset)                                                                             \
    X(curl_easy_cleanup)                                                                           \
    X(curl_easy_strerror)                                                                          \
    X(curl_multi_init)                                                                             \
    X(curl_multi_setopt)                                                                           \
    X(curl_multi_add_handle)                                                                       \
    X(curl_multi_remove_handle)                                                                    \
    X(curl_multi_perform)                                                                          \
    X(curl_multi_wait)                                                                             \
    X(curl_multi_info_read)                                                                        \
    X(curl_multi_cleanup)                                                                          \
    X(curl_slist_append)                                                                           \
    X(curl_slist_free_all)

typedef struct sb_libcurl {
    SB_LIBCURL_FUNCTIONS(SB_LIBRARY_POINTER)
} sb_libcurl;

/* NULL, with the reason in `problem`, if it cannot be loaded. After the first success `at_exit` is
 * registered, to run before the exit handlers of libcurl's TLS library. One thread at a time. */
const sb_libcurl *sb_libcurl_load(void (*at_exit)(void), const char **problem);
