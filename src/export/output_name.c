#include "export/output_name.h"

#include "base/text.h"
#include "profile/kind.h"

#include <inttypes.h>
#include <string.h>

#define LONGEST_SERVICE 48

bool sb_output_expand(const char *pattern, int64_t pid, char out[SB_PATH_MAX]) {
    bool has_pid = false;
    size_t length = 0;
    for (; *pattern && length + 32 < SB_PATH_MAX; pattern++) {
        const bool is_pid = pattern[0] == '%' && pattern[1] == 'p';
        if (is_pid)
            sb_format(out + length, 32, "%" PRId64, pid);
        else
            sb_format(out + length, 32, "%c", *pattern);
        if (is_pid || (pattern[0] == '%' && pattern[1] == '%')) pattern++;
        length += strlen(out + length);
        has_pid = has_pid || is_pid;
    }
    return has_pid;
}

void sb_output_directory(const char *pattern, int64_t pid, char out[SB_PATH_MAX]) {
    sb_output_expand(pattern, pid, out);
    out[sb_base_name(out) - out] = '\0';
}

void sb_output_prefix(const char *service, char out[SB_FILE_NAME_SIZE]) {
    sb_format(out, SB_FILE_NAME_SIZE, "stackbeat.%.*s.", LONGEST_SERVICE, service);
    for (char *at = out + strlen("stackbeat."); at[1]; at++)
        if (!sb_is_alnum(*at) && *at != '-') *at = '_';
}

void sb_output_interval_name(const sb_profile *profile, const sb_identity *identity, bool is_otlp,
                             char out[SB_FILE_NAME_SIZE]) {
    char prefix[SB_FILE_NAME_SIZE];
    char time[SB_TIMESTAMP_SIZE];
    sb_output_prefix(identity->service, prefix);
    sb_format_timestamp(profile->start, time);
    sb_format(out, SB_FILE_NAME_SIZE, "%s%s.%" PRId64 ".%s%s.pb.gz", prefix, time,
              identity->process_id, sb_kinds[profile->kind].name, is_otlp ? ".otlp" : "");
}

void sb_output_suffix(sb_kind kind, int64_t kinds, int64_t process_id,
                      char out[SB_OUTPUT_SUFFIX_SIZE]) {
    const bool is_first = (kinds & (SB_KIND_BIT(kind) - 1)) == 0;
    char pid[32] = "";
    if (process_id) sb_format(pid, sizeof pid, ".%" PRId64, process_id);
    sb_format(out, SB_OUTPUT_SUFFIX_SIZE, "%s%s%s", is_first ? "" : ".",
              is_first ? "" : sb_kinds[kind].name, pid);
}

bool sb_is_output_suffix(const char *text) {
    sb_slice rest = sb_slice_of(text);
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++) {
        sb_slice after = rest;
        if (sb_slice_skip(&after, ".") && sb_slice_skip(&after, sb_kinds[kind].name)) rest = after;
    }
    return rest.length == 0 || (sb_slice_skip(&rest, ".") && rest.length > 0 &&
                                strspn(rest.start, "0123456789") == rest.length);
}
