/* identity.h: the labels that say which process a profile comes from. All are valid UTF-8,
 * except for `service`, which is as it was typed. */
#pragma once

#include "config/config.h"

typedef struct sb_identity {
    sb_arena memory;
    int64_t process_id;
    const char *service;
    sb_pairs user;     /* only what the user set */
    sb_pairs resource; /* everything, by OpenTelemetry's conventions */
    sb_pairs series;   /* for Pyroscope and Parca, most important first */
} sb_identity;

/* Leaves `memory.failed` set if memory ran out. */
void sb_identity_detect(sb_identity *identity, const sb_config *config);
/* Adds a clean copy to one of its lists. */
void sb_identity_add(sb_identity *identity, sb_pairs *to, const char *key, const char *value);
void sb_identity_free(sb_identity *identity);

/* Whether the user has given this label an empty value. */
bool sb_label_is_dropped(const sb_config *config, const char *key);
