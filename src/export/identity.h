/* identity.h: the labels that say which process a profile comes from. All are valid UTF-8. */
#pragma once

#include "config/config.h"

typedef struct sb_identity {
    sb_arena memory;
    sb_pairs user;     /* only what the user set */
    sb_pairs resource; /* everything, by OpenTelemetry's conventions */
    sb_pairs series;   /* for Pyroscope and Parca, most important first */
} sb_identity;

/* Leaves `memory.failed` set if memory ran out. */
void sb_identity_detect(sb_identity *identity, const sb_config *config);
void sb_identity_free(sb_identity *identity);

/* Whether the user has given this label an empty value. */
bool sb_label_is_dropped(const sb_config *config, const char *key);
