#include "config/listen.h"

#include "config/urls.h"
#include "os/file.h"

#include <string.h>

static const char *parse_path(sb_slice text, sb_arena *memory) {
    char path[SB_PATH_MAX];
    while (text.length > 1 && text.start[0] == '/' && text.start[1] == '/')
        sb_slice_skip(&text, "/");
    if (text.length == 0 || sb_ends_with(text.start, "/") ||
        !sb_path_absolute(text.start, false, path) || strlen(path) > SB_LONGEST_SOCKET_PATH)
        return NULL;
    return sb_arena_format(memory, SB_LISTEN_UNIX "%s", path);
}

static bool has_only(sb_slice text, const char *allowed) {
    return strspn(text.start, allowed) >= text.length;
}

/* No name is looked up: that could stall the start, and its answer could change. */
static const char *parse_address(const char *text, sb_arena *memory) {
    /* To Go's users a missing host means every address. */
    const char *host = has_only(sb_slice_of(text), "0123456789") ? "localhost:"
                       : text[0] == ':'                          ? "0.0.0.0"
                                                                 : "";
    const char *whole = sb_arena_format(memory, "%s%s", host, text);
    sb_url url;
    if (!whole || !sb_url_parse(sb_slice_of(whole), &url) || url.is_secure || url.has_user ||
        url.port == 0 || (url.path.length > 0 && !sb_slice_skip(&url.path, "/debug/pprof")))
        return NULL;
    if (sb_slice_is(url.host, "localhost"))
        return sb_arena_format(memory, "localhost:%d", url.port);
    const bool is_six = memchr(url.host.start, ':', url.host.length) != NULL;
    if (!has_only(url.host, is_six ? "0123456789abcdefABCDEF:." : "0123456789.")) return NULL;
    return sb_arena_format(memory, is_six ? "[%.*s]:%d" : "%.*s:%d", (int)url.host.length,
                           url.host.start, url.port);
}

const char *sb_listen_parse(const char *text, sb_arena *memory) {
    sb_slice rest = sb_slice_of(text);
    if (sb_slice_is(rest, SB_LISTEN_LOCAL)) return SB_LISTEN_LOCAL;
    if (sb_slice_skip(&rest, SB_LISTEN_UNIX) || text[0] == '/')
        return parse_path(sb_slice_trim(rest), memory);
    return parse_address(text, memory);
}
