#include "os/process.h"

#include "base/text.h"
#include "os/images.h"

#include <crt_externs.h>
#include <libproc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int64_t sb_process_id(void) {
    return getpid();
}

int64_t sb_process_birth(void) {
    struct proc_bsdinfo info;
    if (proc_pidinfo(getpid(), PROC_PIDTBSDINFO, 0, &info, sizeof info) != sizeof info)
        return SB_NEVER;
    return (int64_t)info.pbi_start_tvsec * SB_SECOND + ((int64_t)info.pbi_start_tvusec + 1) * 1000;
}

uint64_t sb_process_entropy(void) {
    uint64_t entropy = 0;
    arc4random_buf(&entropy, sizeof entropy);
    return entropy;
}

unsigned sb_cpu_count(void) {
    const long count = sysconf(_SC_NPROCESSORS_ONLN);
    return count > 0 ? (unsigned)count : 1;
}

const char *sb_os_name(void) {
    return "darwin";
}

void sb_program_path(char *out, size_t capacity) {
    char path[PROC_PIDPATHINFO_MAXSIZE];
    sb_format(out, capacity, "%s", proc_pidpath(getpid(), path, sizeof path) > 0 ? path : "");
}

const char *sb_program_name(void) {
    return getprogname() ? getprogname() : "";
}

/* There is none, and none is needed: names are read from memory. */
const char *sb_images_program_link(void) {
    return "";
}

bool sb_images_mapped_path(const sb_segment *segment, char out[SB_PATH_MAX]) {
    const int length = proc_regionfilename(getpid(), segment->start, out, SB_PATH_MAX - 1);
    out[length > 0 ? length : 0] = '\0';
    return length > 0;
}

const char *const *sb_environment(void) {
    static const char *const empty[] = {NULL};
    char **environment = *_NSGetEnviron();
    return issetugid() || !environment ? empty : (const char *const *)environment;
}

const char *sb_error_text(int error) {
    return strerror(error);
}

/* fork holds dyld's locks, so no load is ever half done in a child, and neither is the list. */
bool sb_images_can_load(void) {
    return true;
}
