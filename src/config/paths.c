#include "config/paths.h"

#include "base/text.h"
#include "os/file.h"
#include "os/process.h"

#include <string.h>

static const char *home_directory(void) {
    for (const char *const *entry = sb_environment(); *entry; entry++)
        if (strncmp(*entry, "HOME=/", strlen("HOME=/")) == 0) return *entry + strlen("HOME=");
    return NULL;
}

/* Of the word for the home directory that begins at `at`; 0 if none does. */
static size_t home_length(const char *text, const char *at) {
    if (at[0] == '~') return (at == text || at[-1] == ':') && (!at[1] || strchr("/:", at[1]));
    if (strncmp(at, "${HOME}", strlen("${HOME}")) == 0) return strlen("${HOME}");
    const size_t length = strlen("$HOME");
    return strncmp(at, "$HOME", length) == 0 && !sb_is_alnum(at[length]) && at[length] != '_'
               ? length
               : 0;
}

/* An env file, a unit file and a quoted flag all pass no shell. */
static bool expand_home(const char *text, char out[SB_PATH_MAX]) {
    size_t length = 0;
    for (const char *at = text; *at; length += strlen(out + length)) {
        const size_t word = home_length(text, at);
        const sb_slice piece = word ? sb_slice_of(home_directory()) : (sb_slice){at, 1};
        if (piece.length == 0 || sb_is_control(*at) ||
            !sb_format(out + length, SB_PATH_MAX - length, "%.*s", (int)piece.length, piece.start))
            return false;
        at += SB_MAX(word, 1);
    }
    return length > 0;
}

bool sb_path_needs_shell(const char *text) {
    for (const char *at = text; *at; at++) {
        const bool is_variable =
            at[0] == '$' && at[1] && (sb_is_alnum(at[1]) || strchr("{(", at[1]));
        if ((is_variable || (at == text && *at == '~')) && home_length(text, at) == 0) return true;
    }
    return false;
}

/* A % that comes from the working directory or from a link is not the user's pattern. */
static bool escape_percents(const char *typed, char path[SB_PATH_MAX]) {
    size_t literal = strlen(path);
    if (strchr(typed, '%')) literal = sb_ends_with(path, typed) ? literal - strlen(typed) : 0;
    while (literal-- > 0) {
        if (path[literal] != '%') continue;
        if (strlen(path) + 1 >= SB_PATH_MAX) return false;
        memmove(path + literal + 1, path + literal, strlen(path + literal) + 1);
    }
    return true;
}

const char *sb_path_parse(const char *text, bool is_output, sb_arena *memory) {
    char expanded[SB_PATH_MAX];
    char path[SB_PATH_MAX];
    /* A link to a secret is how Kubernetes rotates it, so only the output's is resolved. */
    if (!expand_home(text, expanded) || !sb_path_absolute(expanded, is_output, path)) return NULL;
    const sb_path_kind kind = is_output ? sb_path_kind_of(path) : SB_PATH_MISSING;
    /* Replacing a device or a pipe with a file would do real damage. */
    if (kind == SB_PATH_OTHER || (is_output && !escape_percents(expanded, path))) return NULL;
    const bool add_slash = kind == SB_PATH_DIRECTORY && !sb_ends_with(path, "/");
    return sb_arena_format(memory, "%s%s", path, add_slash ? "/" : "");
}

const char *sb_path_list_parse(const char *text, sb_arena *memory) {
    char expanded[SB_PATH_MAX];
    return expand_home(text, expanded) ? sb_arena_format(memory, "%s", expanded) : text;
}
