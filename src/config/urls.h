/* urls.h: takes an HTTP URL apart. */
#pragma once

#include "base/text.h"

typedef struct sb_url {
    bool has_scheme, is_secure, has_user;
    sb_slice rest; /* all that follows the scheme, less any fragment */
    sb_slice host; /* without brackets */
    int port;      /* 0 if it names none */
    sb_slice path; /* empty for a lone slash */
} sb_url;

/* The scheme may be missing. False if it is any but http or https. */
bool sb_url_parse(sb_slice text, sb_url *out);
bool sb_url_is_loopback(const sb_url *url);

/* A URL without its user, password and query. */
void sb_url_show(sb_slice url, char *out, size_t capacity);
