#include "os/posix/file.h"

#include "base/text.h"
#include "os/posix/timespec.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

int sb_file_open_at(int directory, const char *path, int flags, sb_file *out) {
    /* Without O_NONBLOCK a FIFO in the file's place would hang the open. */
    *out = openat(directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags);
    if (*out < 0) return errno;
    struct stat status;
    if (fstat(*out, &status) == 0 && S_ISREG(status.st_mode)) return 0;
    close(*out);
    *out = SB_NO_FILE;
    return EINVAL;
}

int sb_file_open(const char *path, sb_file *out) {
    return sb_file_open_at(AT_FDCWD, path, 0, out);
}

void sb_file_close(sb_file file) {
    if (file != SB_NO_FILE) close(file);
}

uint64_t sb_file_size(sb_file file) {
    struct stat status;
    return fstat(file, &status) == 0 ? (uint64_t)status.st_size : 0;
}

bool sb_file_read_at(sb_file file, uint64_t offset, void *out, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(file, (char *)out + done, size - done, (off_t)(offset + done));
        if (got < 0 && errno == EINTR) continue;
        if (got <= 0) return false;
        done += (size_t)got;
    }
    return true;
}

int sb_file_read_all(sb_file file, size_t limit, sb_buffer *out) {
    for (;;) {
        if (!sb_buffer_reserve(out, 4 * SB_KIB)) return ENOMEM;
        ssize_t got = read(file, out->data + out->size, out->capacity - out->size);
        if (got < 0 && errno == EINTR) continue;
        if (got <= 0) return got == 0 ? 0 : errno;
        out->size += (size_t)got;
        if (out->size > limit) return EFBIG;
    }
}

bool sb_file_try_lock(sb_file file) {
    /* A file system without locks is used unlocked rather than not at all. */
    if (flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return false;
    struct stat status;
    return fstat(file, &status) == 0 && status.st_nlink > 0;
}

sb_path_kind sb_path_kind_of(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0) return SB_PATH_MISSING;
    if (S_ISDIR(status.st_mode)) return SB_PATH_DIRECTORY;
    return S_ISREG(status.st_mode) ? SB_PATH_FILE : SB_PATH_OTHER;
}

int64_t sb_path_modified(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? sb_from_timespec(status.st_mtim) : 0;
}

bool sb_path_absolute(const char *path, bool resolve_links, char out[SB_PATH_MAX]) {
    if (resolve_links && realpath(path, out)) return true;
    if (path[0] == '/') return sb_format(out, SB_PATH_MAX, "%s", path);
    if (!getcwd(out, SB_PATH_MAX)) return false;
    size_t length = sb_slice_of(out).length;
    return sb_format(out + length, SB_PATH_MAX - length, "/%s", path);
}

bool sb_path_of_command(const char *program, char out[SB_PATH_MAX]) {
    if (strchr(program, '/')) return sb_format(out, SB_PATH_MAX, "%s", program);
    const char *list = getenv("PATH");
    for (sb_slice rest = sb_slice_of(list ? list : "/bin:/usr/bin"); rest.length > 0;) {
        const sb_slice directory = sb_slice_split(&rest, ':');
        sb_format(out, SB_PATH_MAX, "%.*s%s%s", (int)directory.length, directory.start,
                  directory.length > 0 ? "/" : "", program);
        if (sb_path_kind_of(out) == SB_PATH_FILE && access(out, X_OK) == 0) return true;
    }
    return false;
}
