#include "config/sources.h"

#include "base/log.h"
#include "config/paths.h"
#include "os/process.h"

#include <string.h>

/* Docker and systemd leave a comment at the end of an env file's line in the value. */
static sb_slice without_comment(sb_slice value) {
    value = sb_slice_trim(value);
    const bool is_quoted = value.length > 0 && (value.start[0] == '"' || value.start[0] == '\'');
    const char *closing =
        is_quoted ? memchr(value.start + 1, value.start[0], value.length - 1) : NULL;
    for (size_t i = closing ? (size_t)(closing - value.start) : 1; i < value.length; i++)
        if (value.start[i] == '#' && (value.start[i - 1] == ' ' || value.start[i - 1] == '\t'))
            value.length = i;
    return value;
}

static sb_slice whole_value(const char *prefix, const char *name) {
    for (const char *const *entry = sb_environment(); *entry; entry++) {
        if (strncmp(*entry, prefix, strlen(prefix)) != 0) continue;
        sb_slice value = sb_slice_of(*entry + strlen(prefix));
        if (!sb_slice_is(sb_slice_trim(sb_slice_split(&value, '=')), name)) continue;
        if (sb_value_clean(without_comment(value)).length > 0) return sb_slice_trim(value);
    }
    return sb_slice_of("");
}

sb_slice sb_setting(const char *prefix, const char *name) {
    return sb_value_clean(without_comment(whole_value(prefix, name)));
}

void sb_setting_warn_of_surprises(const sb_option *option, const char *variable) {
    const sb_slice whole = whole_value(variable, "");
    const sb_slice kept = without_comment(whole);
    const bool is_quoted = sb_value_clean(kept).start != kept.start;
    if ((option->flags & SB_OPTION_SECRET) && kept.length < whole.length && !is_quoted)
        sb_log(SB_LOG_WARN,
               "%s has a # after a space, and the rest is taken for a comment; to keep it, put "
               "quotes round the value",
               variable);
    const sb_slice value = sb_value_clean(kept);
    char text[200];
    sb_utf8_clean(value, text, sizeof text);
    if (sb_option_is_path(option) && sb_path_needs_shell(text))
        sb_log(SB_LOG_WARN, "%s=\"%s\" is used as it stands; only ~ and $HOME are expanded",
               variable, text);
}

bool sb_apply_setting(const sb_option *option, const char *variable, sb_slice value,
                      int64_t bare_unit, const char *consequence, sb_config *config) {
    if (sb_value_parse(option, value, bare_unit, config)) return true;
    if (config->memory.failed) return false;
    char shown[100];
    sb_value_show(option, value, shown, sizeof shown);
    sb_url url;
    if (option->type == SB_OPTION_URL && sb_url_parse(value, &url)) {
        sb_log(
            SB_LOG_ERROR,
            "%s=\"%s\" is not valid without a scheme: write %s=http://%s, or https:// for TLS; %s",
            variable, shown, variable, shown, consequence);
        return false;
    }
    const bool is_list = option->type == SB_OPTION_CHOICE;
    sb_log(SB_LOG_ERROR, "%s=\"%s\" is not valid: expected %s%s%s; %s", variable, shown,
           is_list                             ? "one of "
           : option->type == SB_OPTION_CHOICES ? "any of "
                                               : "",
           option->accepted,
           sb_option_is_path(option) && strpbrk(shown, "~$") ? ", and HOME set for ~ or $HOME" : "",
           consequence);
    return false;
}
