#include "os/process.h"

#include "os/file.h"
#include "os/images.h"
#include "os/jit_files.h"
#include "os/linux/loader.h"
#include "os/linux/proc_text.h"
#include "os/linux/threads.h"
#include "os/posix/file.h"
#include "os/posix/timespec.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#define PROC_FILE_LIMIT (16 * SB_MIB)
#define MAPS "/proc/thread-self/maps"
#define BIRTH_UNCERTAINTY (100 * SB_MILLISECOND)

int64_t sb_process_id(void) {
    return getpid();
}

uint64_t sb_process_entropy(void) {
    /* Addresses that the kernel randomised. AT_RANDOM's bytes are the host's stack guard. */
    return getauxval(AT_RANDOM) ^ (uint64_t)getauxval(AT_SYSINFO_EHDR) << 20;
}

unsigned sb_cpu_count(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return CPU_SETSIZE;
    return (unsigned)CPU_COUNT(&allowed);
}

const char *sb_os_name(void) {
    return "linux";
}

const char *sb_images_program_link(void) {
    /* In a program that was started by naming the loader, the kernel's link leads to the loader. */
    const char *named = (const char *)getauxval(AT_EXECFN);
    const bool is_indirect = getauxval(AT_BASE) == 0 && !sb_loader_is_absent();
    return is_indirect && named ? named : "/proc/self/exe";
}

void sb_program_path(char *out, size_t capacity) {
    ssize_t length = readlink(sb_images_program_link(), out, capacity - 1);
    out[length > 0 ? length : 0] = '\0';
    sb_strip_deleted_mark(out);
    const char *invoked = (const char *)getauxval(AT_EXECFN);
    if (length <= 0 && invoked) sb_format(out, capacity, "%s", invoked);
}

const char *sb_program_command(void) {
    const char *invoked = (const char *)getauxval(AT_EXECFN);
    return invoked ? invoked : "";
}

const char *sb_program_name(void) {
#ifdef __ANDROID__
    const char *name = getprogname();
#else
    const char *name = program_invocation_short_name;
#endif
    return name ? name : "";
}

static sb_slice read_proc(const char *path, sb_buffer *text) {
    text->size = 0;
    if (sb_path_read_all(path, PROC_FILE_LIMIT, text) != 0) return sb_slice_of("");
    return (sb_slice){(const char *)text->data, text->size};
}

int64_t sb_process_birth(void) {
    sb_buffer text = {0};
    const int64_t ticks = sb_parse_stat_start(read_proc("/proc/self/stat", &text));
    sb_buffer_free(&text);
    const int64_t booted = sb_read_clock(CLOCK_REALTIME) - sb_read_clock(CLOCK_BOOTTIME);
    return ticks < 0 ? SB_NEVER : booted + (ticks + 1) * (SB_SECOND / sysconf(_SC_CLK_TCK));
}

void sb_container_id(char out[SB_CONTAINER_ID_SIZE]) {
    sb_buffer text = {0};
    if (!sb_parse_cgroup_container(read_proc("/proc/self/cgroup", &text), out) &&
        !sb_parse_mountinfo_container(read_proc("/proc/self/mountinfo", &text), out))
        out[0] = '\0';
    sb_buffer_free(&text);
}

bool sb_images_mapped_path(const sb_segment *segment, char out[SB_PATH_MAX]) {
    /* Reading the whole list for each of many libraries would take quadratic time. */
    char link[64];
    sb_format(link, sizeof link, "/proc/self/map_files/%" PRIxPTR "-%" PRIxPTR, segment->start,
              segment->end);
    const ssize_t length = readlink(link, out, SB_PATH_MAX - 1);
    out[length > 0 ? length : 0] = '\0';
    sb_strip_deleted_mark(out);
    if (length > 0) return true;
    sb_buffer text = {0};
    const bool found = sb_parse_maps_path(read_proc(MAPS, &text), segment->start, out);
    sb_buffer_free(&text);
    return found;
}

void sb_mapped_files_visit(sb_mapping_visitor *visit, void *context) {
    sb_buffer text = {0};
    sb_segment place;
    char path[SB_PATH_MAX];
    for (sb_slice rest = read_proc(MAPS, &text); sb_parse_maps_next(&rest, &place, path);)
        visit(context, &place, path);
    sb_buffer_free(&text);
}

const char *sb_file_open_own(const char *path, sb_file *out) {
    const int error = sb_file_open_at(AT_FDCWD, path, O_NOFOLLOW, out);
    if (error != 0)
        return error == ENOENT ? "" : error == ELOOP ? "it is a link" : sb_error_text(error);
    struct stat status;
    const int64_t birth = sb_process_birth();
    const char *problem = NULL;
    if (fstat(*out, &status) != 0 || !(status.st_uid == 0 || sb_proc_is_own_user(status.st_uid)))
        problem = "it belongs to another user";
    else if (status.st_nlink > 1)
        problem = "it is a link";
    else if (birth != SB_NEVER && sb_from_timespec(status.st_mtim) < birth - BIRTH_UNCERTAINTY)
        problem = "it is older than this process";
    if (problem) sb_file_close(*out);
    return problem;
}

const char *const *sb_environment(void) {
    static const char *const empty[] = {NULL};
    return getauxval(AT_SECURE) || !environ ? empty : (const char *const *)environ;
}

/* strerror takes glibc's lock of the locale, which a fork at that moment would leave held. */
const char *sb_error_text(int error) {
#if !defined(__GLIBC__)
    const char *text = strerror(error);
#elif __GLIBC_MINOR__ >= 32
    const char *text = strerrordesc_np(error);
#else
    extern const char *strerrordesc_np(int error) __attribute__((weak));
    const char *text = strerrordesc_np ? strerrordesc_np(error) : strerror(error);
#endif
    return text ? text : "unknown error";
}
