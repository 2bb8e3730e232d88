/* protocol.h: what differs between the backends. */
#pragma once

#include "export/identity.h"
#include "export/push/reply.h"
#include "export/push/split.h"

/* The body of one HTTP request. It holds no secret, so it may be stored. */
typedef struct sb_request {
    sb_buffer body;
    bool is_gzipped;
    uint64_t id; /* tells it from the others that are waiting */
} sb_request;

/* Which of the waiting requests to take. Zero is the oldest. */
typedef struct sb_choice {
    const sb_intern *avoided; /* ids; may be NULL */
    bool is_newest;
} sb_choice;

static inline bool sb_choice_allows(sb_choice choice, uint64_t id) {
    return !choice.avoided || sb_intern_find(choice.avoided, &id, sizeof id) == SB_NONE;
}

#define SB_OLDEST ((sb_choice){0})

typedef struct sb_protocol {
    const char *name;
    const char *body_name; /* the same for protocols that send the same bodies */
    const char *path;
    const char *content_type;
    const char *header; /* one more, or NULL */
    bool is_grpc;
    bool has_resource; /* its labels are OpenTelemetry's */
    sb_part_limits limits;
    bool (*encode)(const sb_part *part, const sb_pairs *labels, const sb_config *config,
                   sb_request *out);
    sb_verdict (*judge)(sb_reply *reply);
} sb_protocol;

const sb_protocol *sb_protocol_of(const sb_config *config);

/* False if memory ran out. */
bool sb_request_encode(const sb_part *part, const sb_identity *identity, const sb_config *config,
                       sb_request *out);
