#include "disk.h"

#include "os/file.h"

#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

disk_script disk;

static void stamp(const char *path) {
    const int64_t now = FIRST_UNIX_TIME + elapsed();
    const struct timespec time = {now / SB_SECOND, now % SB_SECOND};
    if (utimensat(AT_FDCWD, path, (struct timespec[]){time, time}, 0) != 0) abort();
}

int __real_sb_directory_write(sb_directory *directory, const char *name, const sb_buffer *contents);
int __wrap_sb_directory_write(sb_directory *directory, const char *name,
                              const sb_buffer *contents) {
    if (disk.write_takes) pass(disk.write_takes);
    const int error =
        disk.write_error ? disk.write_error : __real_sb_directory_write(directory, name, contents);
    char path[SB_PATH_MAX];
    sb_format(path, sizeof path, "%s/%s", directory->path, name);
    if (error == 0) stamp(path);
    return error;
}

int __real_sb_directory_remove(sb_directory *directory, const char *name);
int __wrap_sb_directory_remove(sb_directory *directory, const char *name) {
    return disk.remove_error ? disk.remove_error : __real_sb_directory_remove(directory, name);
}

typedef void visitor(void *context, const sb_directory_entry *entry);
int __real_sb_directory_list(sb_directory *directory, visitor *visit, void *context);
int __wrap_sb_directory_list(sb_directory *directory, visitor *visit, void *context) {
    disk.listings++;
    return __real_sb_directory_list(directory, visit, context);
}

/* As if they were: the test must be able to report from any thread. */
bool __wrap_sb_files_make_private(void) {
    return true;
}

bool __wrap_sb_files_are_private(void) {
    return true;
}

bool __wrap_sb_parcel_is_allowed(bool uses_sockets_anyway) {
    (void)uses_sockets_anyway;
    return false;
}

bool __wrap_sb_parcel_unpack(void) {
    return !disk.loses_descriptors;
}

void make_file(const char *path, size_t size) {
    const int file = creat(path, 0644);
    EXPECT(ftruncate(file, (off_t)size) == 0 && close(file) == 0);
    stamp(path);
}

static const glob_t *matching(const char *pattern) {
    static glob_t found;
    globfree(&found);
    found = (glob_t){0};
    glob(pattern, 0, NULL, &found);
    return &found;
}

const char *files(const char *pattern) {
    static char text[SB_PATH_MAX];
    const glob_t *found = matching(pattern);
    text[0] = '\0';
    for (size_t i = 0; i < found->gl_pathc; i++)
        sb_format(text + strlen(text), sizeof text - strlen(text), "%s%s", i ? " " : "",
                  found->gl_pathv[i]);
    return text;
}

int64_t count_files(const char *pattern) {
    return (int64_t)matching(pattern)->gl_pathc;
}

int64_t size_of_files(const char *pattern) {
    const glob_t *found = matching(pattern);
    int64_t total = 0;
    struct stat status;
    for (size_t i = 0; i < found->gl_pathc; i++)
        total += stat(found->gl_pathv[i], &status) == 0 ? status.st_size : 0;
    return total;
}

summary read_file(const char *pattern, size_t index) {
    static uint8_t bytes[SB_MIB];
    const glob_t *found = matching(pattern);
    EXPECT(index < found->gl_pathc);
    gzFile file = gzopen(found->gl_pathv[index], "r");
    const int size = gzread(file, bytes, sizeof bytes);
    EXPECT(size > 0 && gzclose(file) == Z_OK);
    return summarise(bytes, (size_t)size);
}
