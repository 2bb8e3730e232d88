#include "os/kept_file.h"

#include "base/text.h"
#include "os/linux/threads.h"
#include "os/posix/timespec.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Unlike sb_file_try_lock it needs a real lock, which is how the living are told from the dead. */
static int lock(sb_file file) {
    struct stat status;
    if (flock(file, LOCK_EX | LOCK_NB) != 0 || fstat(file, &status) != 0) return errno;
    if (!S_ISREG(status.st_mode)) return EINVAL;
    return status.st_nlink > 0 ? 0 : EAGAIN;
}

int sb_kept_file_open(const sb_directory *directory, const char *name, bool is_new, sb_file *out) {
    const int flags =
        O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | (is_new ? O_CREAT | O_EXCL : 0);
    char path[SB_PATH_MAX];
    *out = SB_NO_FILE;
    if (!sb_format(path, sizeof path, "%s/%s", directory->path, name)) return ENAMETOOLONG;
    const sb_file file = directory->held == SB_NO_FILE ? open(path, flags, 0600)
                                                       : openat(directory->held, name, flags, 0600);
    if (file < 0) return errno;
    const int error = lock(file);
    if (error == 0)
        *out = file;
    else
        close(file);
    return error;
}

/* Not pwrite, which is not among our documented calls. */
int sb_kept_file_write(sb_file file, uint64_t offset, const void *data, size_t size) {
    if (lseek(file, (off_t)offset, SEEK_SET) < 0) return errno;
    for (size_t done = 0; done < size;) {
        const ssize_t wrote = write(file, (const char *)data + done, size - done);
        if (wrote < 0 && errno != EINTR) return errno;
        if (wrote > 0) done += (size_t)wrote;
    }
    return 0;
}

bool sb_file_has_name(sb_file file) {
    struct stat status;
    return file != SB_NO_FILE && fstat(file, &status) == 0 && status.st_nlink > 0;
}

int64_t sb_file_modified(sb_file file) {
    struct stat status;
    return fstat(file, &status) == 0 ? sb_from_timespec(status.st_mtim) : 0;
}

bool sb_file_is_trusted(sb_file file) {
    struct stat status;
    return fstat(file, &status) == 0 && !(status.st_mode & S_IWOTH) &&
           (status.st_gid == 0 || !(status.st_mode & S_IWGRP)) &&
           (status.st_uid == 0 || sb_proc_is_own_user(status.st_uid));
}

int sb_file_open_trusted(const char *path, sb_file *out) {
    *out = SB_NO_FILE;
    const int place = open(path, O_PATH | O_CLOEXEC);
    if (place < 0) return errno;
    struct stat status;
    char same[64];
    sb_format(same, sizeof same, "/proc/thread-self/fd/%d", place);
    const bool is_file = fstat(place, &status) == 0 && S_ISREG(status.st_mode);
    const int error = !is_file                    ? EINVAL
                      : sb_file_is_trusted(place) ? sb_file_open(same, out)
                                                  : EPERM;
    close(place);
    return error;
}

bool sb_file_is_from_equal(sb_file file) {
    return geteuid() != 0 && sb_file_is_trusted(file);
}
