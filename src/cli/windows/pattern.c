/* Windows has no regular expressions for C, so a pattern is pieces of plain text with | between
 * them. */
#include "base/text.h"
#include "cli/system.h"

#include <string.h>

static bool occurs(sb_slice piece, bool ignores_case, sb_slice text) {
    const bool is_at_start = sb_slice_skip(&piece, "^");
    const bool is_at_end = piece.length > 0 && piece.start[piece.length - 1] == '$';
    piece.length -= is_at_end;
    for (size_t at = 0; at + piece.length <= text.length && (at == 0 || !is_at_start); at++) {
        const sb_slice part = {text.start + at, piece.length};
        if ((!is_at_end || at + piece.length == text.length) &&
            (ignores_case ? sb_slices_match(part, piece)
                          : memcmp(part.start, piece.start, piece.length) == 0))
            return true;
    }
    return false;
}

const char *sb_pattern_search(const char *pattern, bool ignores_case, const sb_intern *texts,
                              bool *is_match) {
    if (strpbrk(pattern, "*+?[](){}\\"))
        return "on Windows a pattern is plain text, with only |, ^ and $";
    for (uint32_t id = 0; id < texts->count; id++)
        for (sb_slice rest = sb_slice_of(pattern); rest.length > 0 && !is_match[id];)
            is_match[id] = occurs(sb_slice_split(&rest, '|'), ignores_case,
                                  sb_slice_of(sb_intern_key(texts, id, NULL)));
    return NULL;
}
