/* For the systems on which our threads cannot keep a file open. */
#include "os/kept_file.h"

#include <errno.h>

int sb_kept_file_open(const sb_directory *directory, const char *name, bool is_new, sb_file *out) {
    (void)directory, (void)name, (void)is_new;
    *out = SB_NO_FILE;
    return ENOSYS;
}

int sb_kept_file_write(sb_file file, uint64_t offset, const void *data, size_t size) {
    (void)file, (void)offset, (void)data, (void)size;
    return ENOSYS;
}

bool sb_file_has_name(sb_file file) {
    return file != SB_NO_FILE;
}

int64_t sb_file_modified(sb_file file) {
    (void)file;
    return 0;
}

bool sb_file_is_trusted(sb_file file) {
    (void)file;
    return false;
}

int sb_file_open_trusted(const char *path, sb_file *out) {
    (void)path;
    *out = SB_NO_FILE;
    return EPERM;
}

bool sb_file_is_from_equal(sb_file file) {
    return sb_file_is_trusted(file);
}
