/* labels.h: the label sets behind stackbeat_label_set. Sets are interned for the life of the
 * process in fixed storage, so that setting one needs no lock and a sample needs only its id. */
#pragma once

#include "base/text.h"
#include "stackbeat.h"

#define SB_LABELS_PER_SET 8
#define SB_LABEL_KEYS 128
#define SB_LABEL_VALUES_PER_KEY 1000
#define SB_LABEL_KEY_BYTES 64
#define SB_LABEL_VALUE_BYTES 256
#define SB_LABEL_OVERFLOW "[overflow]"

typedef struct sb_label_text {
    sb_slice key;
    sb_slice value;
} sb_label_text;

/* The set with one label changed, as stackbeat_label_set describes. */
stackbeat_labels sb_labels_with(stackbeat_labels before, const char *key, const char *value);
/* The set, or none if there is no such set. */
stackbeat_labels sb_labels_checked(stackbeat_labels labels);
size_t sb_labels_read(stackbeat_labels set, sb_label_text out[SB_LABELS_PER_SET]);
