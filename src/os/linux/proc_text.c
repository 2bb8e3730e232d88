#include "os/linux/proc_text.h"

#include <string.h>

#define CONTAINER_ID_LENGTH (SB_CONTAINER_ID_SIZE - 1)

char sb_parse_stat_state(sb_slice stat) {
    /* The name before the state is in parentheses, and may itself contain them. */
    const char *name_end = memrchr(stat.start, ')', stat.length);
    if (!name_end || (size_t)(name_end - stat.start) + 2 >= stat.length) return 0;
    return name_end[2];
}

static int64_t decimal_field(sb_slice text, int fields_before, size_t most_digits) {
    for (int i = 0; i < fields_before; i++) sb_slice_split(&text, ' ');
    const sb_slice field = sb_slice_split(&text, ' ');
    int64_t number = 0;
    for (size_t i = 0; i < field.length; i++) {
        if (i == most_digits || !sb_is_digit(field.start[i])) return -1;
        number = number * 10 + (field.start[i] - '0');
    }
    return field.length > 0 ? number : -1;
}

static sb_slice after_name(sb_slice stat) {
    while (memchr(stat.start, ')', stat.length)) sb_slice_split(&stat, ')');
    return stat;
}

int64_t sb_parse_stat_start(sb_slice stat) {
    return decimal_field(after_name(stat), 20, 11);
}

int64_t sb_parse_stat_parent(sb_slice stat) {
    return decimal_field(after_name(stat), 2, 11);
}

int64_t sb_parse_stat_reaped(sb_slice stat) {
    const int64_t in_user = decimal_field(after_name(stat), 14, 11);
    const int64_t in_kernel = decimal_field(after_name(stat), 15, 11);
    return in_user < 0 || in_kernel < 0 ? -1 : in_user + in_kernel;
}

int64_t sb_parse_schedstat_queue_time(sb_slice text) {
    return decimal_field(text, 1, 18);
}

int64_t sb_parse_syscall_number(sb_slice text) {
    return decimal_field(text, 0, 9);
}

bool sb_parse_status_seccomp(sb_slice status) {
    while (status.length > 0) {
        sb_slice line = sb_slice_split(&status, '\n');
        if (sb_slice_skip(&line, "Seccomp:")) return !sb_slice_is(sb_slice_trim(line), "0");
    }
    return false;
}

void sb_strip_deleted_mark(char *path) {
    static const char mark[] = " (deleted)";
    if (sb_ends_with(path, mark)) path[strlen(path) - strlen(mark)] = '\0';
}

static uint64_t hex_number(sb_slice text) {
    uint64_t number = 0;
    for (size_t i = 0; i < text.length && sb_hex_digit(text.start[i]) >= 0; i++)
        number = number << 4 | (uint64_t)sb_hex_digit(text.start[i]);
    return number;
}

bool sb_parse_status_waits_blocking(sb_slice status, int signal_number) {
    bool waits = false;
    while (status.length > 0) {
        sb_slice line = sb_slice_split(&status, '\n');
        if (sb_slice_skip(&line, "State:\tS")) waits = true;
        if (sb_slice_skip(&line, "SigBlk:"))
            return waits && hex_number(sb_slice_trim(line)) >> (signal_number - 1) % 64 & 1;
    }
    return false;
}

uint64_t sb_parse_syscall_argument(sb_slice text, size_t index) {
    for (size_t i = 0; i <= index; i++) sb_slice_split(&text, ' ');
    return sb_slice_skip(&text, "0x") ? hex_number(text) : 0;
}

/* "running", or a line that ends in the two addresses. */
bool sb_parse_syscall(sb_slice text, uintptr_t *sp, uintptr_t *pc) {
    *sp = *pc = 0;
    while (text.length > 0) {
        sb_slice field = sb_slice_split(&text, ' ');
        *sp = *pc;
        *pc = sb_slice_skip(&field, "0x") ? (uintptr_t)hex_number(field) : 0;
    }
    return *sp != 0 && *pc != 0;
}

bool sb_parse_maps_next(sb_slice *maps, sb_segment *place, char path[SB_PATH_MAX]) {
    while (maps->length > 0) {
        sb_slice line = sb_slice_split(maps, '\n');
        place->start = (uintptr_t)hex_number(sb_slice_split(&line, '-'));
        place->end = (uintptr_t)hex_number(sb_slice_split(&line, ' '));
        sb_slice_split(&line, ' ');
        place->file_offset = hex_number(line);
        const char *start = memchr(line.start, '/', line.length);
        if (!start) continue;
        const int length = (int)SB_MIN((size_t)(line.start + line.length - start), SB_PATH_MAX);
        if (!sb_format(path, SB_PATH_MAX, "%.*s", length, start)) continue;
        sb_strip_deleted_mark(path);
        return true;
    }
    return false;
}

bool sb_parse_maps_path(sb_slice maps, uintptr_t address, char out[SB_PATH_MAX]) {
    for (sb_segment place; sb_parse_maps_next(&maps, &place, out);)
        if (address >= place.start && address < place.end) return true;
    out[0] = '\0';
    return false;
}

int64_t sb_parse_status_user(sb_slice status) {
    while (status.length > 0) {
        sb_slice line = sb_slice_split(&status, '\n');
        if (!sb_slice_skip(&line, "Uid:\t")) continue;
        sb_slice_split(&line, '\t');
        int64_t user = -1;
        for (size_t i = 0; i < SB_MIN(line.length, 10) && sb_is_digit(line.start[i]); i++)
            user = SB_MAX(user, 0) * 10 + (line.start[i] - '0');
        return user;
    }
    return -1;
}

/* Runtimes differ in what surrounds the id, but all write it as 64 hex digits. The last one in a
 * path is the innermost container. */
static bool last_id(sb_slice text, char out[SB_CONTAINER_ID_SIZE]) {
    bool found = false;
    size_t run = 0;
    for (size_t i = 0; i <= text.length; i++) {
        if (i < text.length && sb_hex_digit(text.start[i]) >= 0) {
            run++;
            continue;
        }
        if (run == CONTAINER_ID_LENGTH)
            found = sb_format(out, SB_CONTAINER_ID_SIZE, "%.*s", (int)run, text.start + i - run);
        run = 0;
    }
    return found;
}

bool sb_parse_cgroup_container(sb_slice cgroup, char out[SB_CONTAINER_ID_SIZE]) {
    while (cgroup.length > 0)
        if (last_id(sb_slice_split(&cgroup, '\n'), out)) return true;
    return false;
}

/* With a cgroup namespace the id shows only in where /etc/hostname was mounted from. A pod's
 * sandbox directory has an id too, but not this container's. */
bool sb_parse_mountinfo_container(sb_slice mountinfo, char out[SB_CONTAINER_ID_SIZE]) {
    static const char directory[] = "containers/";
    while (mountinfo.length > 0) {
        sb_slice line = sb_slice_split(&mountinfo, '\n');
        for (int skipped = 0; skipped < 3; skipped++) sb_slice_split(&line, ' ');
        sb_slice source = sb_slice_split(&line, ' ');
        if (sb_slice_is(sb_slice_split(&line, ' '), "/etc/hostname") &&
            memmem(source.start, source.length, directory, strlen(directory)))
            return last_id(source, out);
    }
    return false;
}
