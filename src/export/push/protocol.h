/* protocol.h: what differs between the backends. */
#pragma once

#include "export/identity.h"
#include "export/push/reply.h"
#include "profile/profile.h"

/* The body of one HTTP request. It holds no secret, so it may be stored. */
typedef struct sb_request {
    sb_buffer body;
    bool is_gzipped;
} sb_request;

typedef struct sb_protocol {
    const char *name;
    const char *path;
    const char *content_type;
    const char *header; /* one more, or NULL */
    /* False if memory ran out. */
    bool (*encode)(const sb_profile *profile, const sb_identity *identity, const sb_config *config,
                   sb_request *out);
    sb_verdict (*judge)(sb_reply *reply);
} sb_protocol;

const sb_protocol *sb_protocol_of(const sb_config *config);
