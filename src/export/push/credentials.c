#include "export/push/credentials.h"

#include "base/text.h"
#include "os/file.h"
#include "os/process.h"

#include <string.h>

/* So much of a secret is enough to recognise it in a reason that was cut short. */
#define RECOGNISED_LENGTH 8
#define SHORTEST_SECRET 4

bool sb_secret_read(const char *value, const char *path, char out[SB_SECRET_SIZE], char *reason,
                    size_t capacity) {
    sb_format(out, SB_SECRET_SIZE, "%s", value ? value : "");
    if (!path) return true;
    sb_buffer contents = {0};
    const int error = sb_path_read_all(path, SB_SECRET_SIZE - 1, &contents);
    const sb_slice secret =
        sb_slice_trim((sb_slice){(const char *)contents.data, error ? 0 : contents.size});
    bool is_one_line = secret.length > 0;
    for (size_t i = 0; i < secret.length; i++)
        is_one_line = is_one_line && !sb_is_control(secret.start[i]);
    if (is_one_line)
        sb_format(out, SB_SECRET_SIZE, "%.*s", (int)secret.length, secret.start);
    else
        sb_format(reason, capacity, "cannot use the secret in %s: %s", path,
                  error ? sb_error_text(error) : "expected one line of text");
    sb_buffer_free(&contents);
    return is_one_line;
}

bool sb_credentials_read(const sb_config *config, sb_credentials *out, char *reason,
                         size_t capacity) {
    return sb_secret_read(config->password, config->password_file, out->password, reason,
                          capacity) &&
           sb_secret_read(config->token, config->token_file, out->token, reason, capacity);
}

static void blank_out(sb_slice secret, char *text) {
    if (secret.length < SHORTEST_SECRET) return;
    const size_t enough = SB_MIN(secret.length, RECOGNISED_LENGTH);
    for (; *text; text++) {
        for (size_t from = 0; from + enough <= secret.length; from++) {
            size_t same = 0;
            while (from + same < secret.length && text[same] == secret.start[from + same]) same++;
            if (same >= enough) memset(text, '*', same);
        }
    }
}

/* Basic credentials come back encoded, so whatever follows the scheme's name goes. */
static void blank_out_basic(char *text) {
    static const char scheme[] = "Basic ";
    while ((text = strstr(text, scheme)))
        for (text += strlen(scheme); sb_is_alnum(*text) || (*text && strchr("+/=", *text)); text++)
            *text = '*';
}

void sb_credentials_redact(const sb_config *config, const sb_credentials *credentials, char *text) {
    blank_out(sb_slice_of(credentials->password), text);
    blank_out(sb_slice_of(credentials->token), text);
    for (size_t i = 0; i < config->headers.count; i++)
        for (sb_slice words = sb_slice_of(config->headers.items[i].value); words.length > 0;)
            blank_out(sb_slice_split(&words, ' '), text);
    sb_slice url = sb_slice_of(config->endpoint);
    if (strchr(config->endpoint, '@')) {
        sb_slice user = sb_slice_split(&url, '@');
        sb_slice_split(&user, ':');
        sb_slice_split(&user, ':');
        blank_out(user, text);
    }
    sb_slice_split(&url, '?');
    while (url.length > 0) {
        sb_slice parameter = sb_slice_split(&url, '&');
        sb_slice_split(&parameter, '=');
        blank_out(parameter, text);
    }
    blank_out_basic(text);
}
