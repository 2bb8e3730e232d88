/* credentials.h: the secrets of one request. Files are read each time, so rotation just works. */
#pragma once

#include "config/config.h"

#define SB_SECRET_SIZE (16 * SB_KIB)

typedef struct sb_credentials {
    char password[SB_SECRET_SIZE];
    char token[SB_SECRET_SIZE];
} sb_credentials;

/* These two return false, with a reason that holds no secret, if a file is unusable. The file wins
 * over the value, and either may be NULL. */
bool sb_secret_read(const char *value, const char *path, char out[SB_SECRET_SIZE], char *reason,
                    size_t capacity);
bool sb_credentials_read(const sb_config *config, sb_credentials *out, char *reason,
                         size_t capacity);

/* Blanks out any secret that a server has repeated in `text`. */
void sb_credentials_redact(const sb_config *config, const sb_credentials *credentials, char *text);
