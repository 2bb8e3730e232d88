/* message.h: a request as it is read, and a response. */
#pragma once

#include "base/buffer.h"
#include "llhttp_renamed.h"

#define SB_LARGEST_HEAD (8 * SB_KIB)
#define SB_LARGEST_BODY (256 * SB_KIB)

typedef struct sb_response {
    int status; /* 0 until there is one */
    const char *type;
    const char *further_header; /* with its line end, or NULL */
    sb_buffer body;
} sb_response;

#define SB_PLAIN_TEXT "text/plain; charset=utf-8"
#define SB_BYTES "application/octet-stream"

SB_PRINTF(2) sb_response sb_refusal(int status, const char *format, ...);
/* Replaces `out` with all that is to be sent, and frees the body. */
void sb_response_write(sb_response *response, bool omits_body, sb_buffer *out);

typedef struct sb_asking {
    llhttp_t parser;
    size_t size; /* so far */
    bool has_head, is_complete;
    sb_buffer target, host, authorization; /* each is empty or ends in a NUL */
    sb_buffer name, *value;                /* of the header that is being read */
} sb_asking;

/* It must not move afterwards. */
void sb_asking_init(sb_asking *asking);
/* Reads further bytes, and gives a refusal if they are no request or too large a one. */
sb_response sb_asking_read(sb_asking *asking, const char *bytes, size_t size);
const char *sb_asking_text(const sb_buffer *part);
void sb_asking_free(sb_asking *asking);
