/* label_names.h: the Prometheus rules for label names, which Pyroscope and Parca follow. */
#pragma once

#include "base/common.h"

#define SB_LABEL_NAME_SIZE 256

/* Makes every character a letter, a digit or _, and keeps out of the names that begin with two
 * underscores, which belong to the servers. */
void sb_label_name_clean(const char *key, char out[SB_LABEL_NAME_SIZE]);
