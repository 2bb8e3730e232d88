#include "host/programs.h"

#include "base/log.h"
#include "config/sources.h"
#include "os/process.h"

#include <string.h>

static bool matches(sb_slice pattern, const char *name) {
    const char *resume = NULL;
    size_t after_star = 0;
    for (size_t at = 0; *name || at < pattern.length;) {
        if (at < pattern.length && pattern.start[at] == '*') {
            after_star = ++at;
            resume = name;
        } else if (*name && at < pattern.length && sb_lower(pattern.start[at]) == sb_lower(*name)) {
            at++;
            name++;
        } else if (resume && *resume) {
            at = after_star;
            name = ++resume;
        } else {
            return false;
        }
    }
    return true;
}

/* A name may hold a space, or spaces may stand for the commas. */
static bool is_listed(sb_slice list, const char *name) {
    for (sb_slice rest = list; name[0] && rest.length > 0;)
        if (matches(sb_value_clean(sb_slice_split(&rest, ',')), name)) return true;
    for (sb_slice rest = list; name[0] && rest.length > 0;)
        if (matches(sb_value_next_word(&rest), name)) return true;
    return false;
}

bool sb_program_is_wanted(void) {
    const sb_slice list = sb_setting(SB_OPTION_PREFIX, "PROGRAMS");
    if (list.length == 0) return true;
    char path[SB_PATH_MAX];
    sb_program_path(path, sizeof path);
    const char *const names[] = {sb_program_name(), sb_base_name(path), path,
                                 sb_base_name(sb_program_command())};
    for (size_t i = 0; i < SB_COUNT_OF(names); i++)
        if (is_listed(list, names[i])) return true;
    if (sb_slice_is_among(sb_setting(SB_OPTION_PREFIX, "LOG"), "info debug"))
        sb_log_set_level(SB_LOG_INFO);
    sb_log(SB_LOG_INFO, "not profiling %s, which STACKBEAT_PROGRAMS does not name",
           sb_program_name());
    return false;
}
