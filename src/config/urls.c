#include "config/urls.h"

#include <string.h>

#define LARGEST_PORT 65535

static size_t length_before(sb_slice text, const char *stops) {
    size_t length = 0;
    while (length < text.length && !strchr(stops, text.start[length])) length++;
    return length;
}

static bool consists_of(sb_slice text, const char *allowed) {
    for (size_t i = 0; i < text.length; i++)
        if (!strchr(allowed, text.start[i])) return false;
    return true;
}

static bool parse_authority(sb_slice authority, sb_url *out) {
    for (; memchr(authority.start, '@', authority.length); out->has_user = true)
        sb_slice_split(&authority, '@');
    const bool is_bracketed = sb_slice_skip(&authority, "[");
    out->host = sb_slice_split(&authority, is_bracketed ? ']' : ':');
    if (is_bracketed) sb_slice_skip(&authority, ":");
    if (out->host.length == 0 || !consists_of(authority, "0123456789")) return false;
    for (size_t i = 0; i < authority.length && out->port <= LARGEST_PORT; i++)
        out->port = out->port * 10 + (authority.start[i] - '0');
    return authority.length == 0 || (out->port >= 1 && out->port <= LARGEST_PORT);
}

bool sb_url_parse(sb_slice text, sb_url *out) {
    *out = (sb_url){.is_secure = sb_slice_skip(&text, "https://")};
    out->has_scheme = out->is_secure || sb_slice_skip(&text, "http://");
    for (size_t i = 0; i < text.length; i++)
        if (sb_is_control(text.start[i]) || text.start[i] == ' ') return false;
    out->rest = (sb_slice){text.start, length_before(text, "#")};
    const sb_slice authority = {text.start, length_before(text, "/?#")};
    out->path =
        (sb_slice){text.start + authority.length, length_before(text, "?#") - authority.length};
    if (out->path.length == 1) out->path.length = 0;
    if (!parse_authority(authority, out)) return false;
    /* Without one, "ftp://a" and "4040" would pass for hosts. */
    return out->has_scheme ||
           (authority.start[authority.length - 1] != ':' && !consists_of(out->host, "0123456789"));
}

bool sb_url_is_loopback(const sb_url *url) {
    sb_slice host = url->host;
    return sb_slice_is(host, "localhost") || sb_slice_is(host, "::1") ||
           (sb_slice_skip(&host, "127.") && consists_of(host, "0123456789."));
}

void sb_url_show(sb_slice url, char *out, size_t capacity) {
    size_t scheme = 0;
    while (scheme < url.length && sb_is_alnum(url.start[scheme])) scheme++;
    sb_slice rest = {url.start + scheme, url.length - scheme};
    scheme = sb_slice_skip(&rest, "://") ? scheme + 3 : 0;
    rest = (sb_slice){url.start + scheme, url.length - scheme};
    /* Such a ? may be in a password, or the @ in a query. */
    const char *query = memchr(rest.start, '?', rest.length);
    if (query && memchr(query, '@', rest.length - (size_t)(query - rest.start)))
        rest = sb_slice_of("(hidden)");
    while (memchr(rest.start, '@', rest.length)) sb_slice_split(&rest, '@');
    rest = sb_slice_split(&rest, '?');
    sb_format(out, capacity, "%.*s%.*s", (int)scheme, url.start, (int)rest.length, rest.start);
}
