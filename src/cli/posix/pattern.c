#include "cli/system.h"

#include <regex.h>

const char *sb_pattern_search(const char *pattern, bool ignores_case, const sb_intern *texts,
                              bool *is_match) {
    static char problem[128];
    regex_t compiled;
    const int error =
        regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB | (ignores_case ? REG_ICASE : 0));
    if (error != 0) {
        regerror(error, &compiled, problem, sizeof problem);
        return problem;
    }
    for (uint32_t id = 0; id < texts->count; id++)
        is_match[id] = regexec(&compiled, sb_intern_key(texts, id, NULL), 0, NULL, 0) == 0;
    regfree(&compiled);
    return NULL;
}
