#include "base/hash.h"
#include "base/random.h"
#include "base/text.h"
#include "os/posix/file.h"
#include "os/posix/timespec.h"
#include "os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static atomic_bool may_create = true;

void sb_directories_stop_creating(void) {
    may_create = false;
}

static void make_with_parents(const sb_directory *directory) {
    char path[SB_PATH_MAX];
    if (!sb_format(path, sizeof path, "%s", directory->path)) return;
    for (char *slash = strchr(path + 1, '/'); slash && slash[1]; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    mkdir(path, directory->owner_only ? 0700 : 0777);
}

static int open_path(const sb_directory *directory) {
    const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    int descriptor = open(directory->path, flags);
    if (descriptor >= 0 || errno != ENOENT || !may_create) return descriptor;
    make_with_parents(directory);
    int reason = errno;
    descriptor = open(directory->path, flags);
    if (descriptor < 0) errno = reason;
    return descriptor;
}

/* A descriptor for one operation, or -1 with errno set. */
static int acquire(const sb_directory *directory) {
    struct stat status;
    bool usable = directory->held != SB_NO_FILE && fstat(directory->held, &status) == 0 &&
                  status.st_nlink > 0;
    return usable ? directory->held : open_path(directory);
}

static int release(const sb_directory *directory, int descriptor, int result) {
    if (descriptor != directory->held) close(descriptor);
    return result;
}

int sb_directory_open(sb_directory *directory, const char *path, bool owner_only) {
    *directory = (sb_directory){.path = path, .owner_only = owner_only, .held = SB_NO_FILE};
    int descriptor = open_path(directory);
    if (descriptor < 0) return errno;
    if (sb_files_are_private()) directory->held = descriptor;
    return release(directory, descriptor, 0);
}

void sb_directory_close(sb_directory *directory) {
    sb_file_close(directory->held);
    directory->held = SB_NO_FILE;
}

static int write_and_close(int file, const sb_buffer *contents) {
    int error = 0;
    for (size_t done = 0; done < contents->size && error == 0;) {
        ssize_t wrote = write(file, contents->data + done, contents->size - done);
        if (wrote >= 0)
            done += (size_t)wrote;
        else if (errno != EINTR)
            error = errno;
    }
    return close(file) != 0 && error == 0 ? errno : error;
}

int sb_directory_write(sb_directory *directory, const char *name, const sb_buffer *contents) {
    int at = acquire(directory);
    if (at < 0) return errno;
    char temporary[64];
    sb_format(temporary, sizeof temporary, ".%" PRId64 ".%016" PRIx64 SB_TEMPORARY_SUFFIX,
              sb_process_id(), sb_random());
    int file = openat(at, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                      directory->owner_only ? 0600 : 0644);
    if (file < 0) return release(directory, at, errno);
    int error = write_and_close(file, contents);
    if (error == 0 && renameat(at, temporary, at, name) != 0) error = errno;
    if (error != 0) unlinkat(at, temporary, 0);
    return release(directory, at, error);
}

int sb_directory_open_file(sb_directory *directory, const char *name, sb_file *out) {
    *out = SB_NO_FILE;
    int at = acquire(directory);
    return at < 0 ? errno : release(directory, at, sb_file_open_at(at, name, O_NOFOLLOW, out));
}

int sb_directory_remove(sb_directory *directory, const char *name) {
    int at = acquire(directory);
    return at < 0 ? errno : release(directory, at, unlinkat(at, name, 0) == 0 ? 0 : errno);
}

typedef struct listing {
    int at;
    void (*visit)(void *context, const sb_directory_entry *entry);
    void *context;
} listing;

static void visit_if_regular(void *context, const char *name) {
    const listing *list = context;
    struct stat status;
    if (fstatat(list->at, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode))
        list->visit(list->context, &(sb_directory_entry){name, (uint64_t)status.st_size,
                                                         sb_from_timespec(status.st_mtim),
                                                         (uint64_t)status.st_blocks * 512});
}

int sb_directory_list(sb_directory *directory,
                      void (*visit)(void *context, const sb_directory_entry *entry),
                      void *context) {
    int at = acquire(directory);
    if (at < 0) return errno;
    return release(directory, at,
                   sb_list_names(at, ".", visit_if_regular, &(listing){at, visit, context}));
}

#if defined(__linux__) && !defined(F_OFD_SETLK) /* before glibc 2.20 */
#define F_OFD_GETLK 36
#define F_OFD_SETLK 37
#endif

#ifdef F_OFD_SETLK

/* Each user of a name holds a shared lock on one byte of the directory. That needs no lock file,
 * survives the file's replacement, and ends with the process however it ends. */
static struct flock lock_for(const char *name, short type) {
    struct flock byte = {.l_type = type, .l_whence = SEEK_SET, .l_len = 1};
    byte.l_start = (off_t)(sb_hash_bytes(0, name, strlen(name)) & INT32_MAX);
    return byte;
}

bool sb_directory_is_claimed(const sb_directory *directory, const char *name) {
    struct flock byte = lock_for(name, F_WRLCK);
    return directory->held != SB_NO_FILE && fcntl(directory->held, F_OFD_GETLK, &byte) == 0 &&
           byte.l_type != F_UNLCK;
}

bool sb_directory_claim(sb_directory *directory, const char *name) {
    struct flock byte = lock_for(name, F_RDLCK);
    if (directory->held != SB_NO_FILE) fcntl(directory->held, F_OFD_SETLK, &byte);
    return !sb_directory_is_claimed(directory, name);
}

#else /* No such system lets us hold a descriptor. */

bool sb_directory_is_claimed(const sb_directory *directory, const char *name) {
    (void)directory, (void)name;
    return false;
}

bool sb_directory_claim(sb_directory *directory, const char *name) {
    return !sb_directory_is_claimed(directory, name);
}

#endif
