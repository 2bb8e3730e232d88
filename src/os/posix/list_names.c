#include "os/posix/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>

int sb_list_names(int directory, const char *path, void (*visit)(void *context, const char *name),
                  void *context) {
    const int opened = openat(directory, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = opened < 0 ? NULL : fdopendir(opened);
    if (!listing) {
        const int error = errno;
        sb_file_close(opened);
        return error;
    }
    for (const struct dirent *found; (found = readdir(listing));) visit(context, found->d_name);
    closedir(listing);
    return 0;
}
