#include "export/encode/label_names.h"

#include "base/text.h"

void sb_label_name_clean(const char *key, char out[SB_LABEL_NAME_SIZE]) {
    const bool reserved = !key[0] || (!sb_is_alnum(key[0]) && key[1] && !sb_is_alnum(key[1]));
    const char *prefix = reserved ? "label" : sb_is_digit(key[0]) ? "_" : "";
    sb_format(out, SB_LABEL_NAME_SIZE, "%s%s", prefix, key);
    for (; *out; out++)
        if (!sb_is_alnum(*out)) *out = '_';
}
