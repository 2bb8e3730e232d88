#include "base/text.h"
#include "cli/system.h"
#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

bool sb_input_has_data(void) {
    struct stat status;
    if (fstat(STDIN_FILENO, &status) != 0 || S_ISCHR(status.st_mode)) return false;
    int waiting = 0;
    return poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, -1) == 1 &&
           ioctl(STDIN_FILENO, FIONREAD, &waiting) == 0 && waiting != 0;
}

bool sb_stderr_is_terminal(void) {
    return isatty(STDERR_FILENO);
}

bool sb_scratch_holds(const char *path) {
    return fnmatch("*/stackbeat-?????\?/" SB_SCRATCH_FILE, path, 0) == 0;
}

int sb_scratch_create(char out[SB_PATH_MAX]) {
    const char *parent = getenv("TMPDIR");
    char pattern[SB_PATH_MAX];
    sb_format(pattern, sizeof pattern, "%s/stackbeat-XXXXXX",
              parent && parent[0] ? parent : "/tmp");
    if (!mkdtemp(pattern) || !sb_path_absolute(pattern, true, out)) return errno;
    sb_format(out + strlen(out), SB_PATH_MAX - strlen(out), "/");
    return 0;
}

static void remove_entry(void *directory, const sb_directory_entry *entry) {
    sb_directory_remove(directory, entry->name);
}

void sb_scratch_remove(const char *path) {
    sb_directory directory = {.path = path, .held = SB_NO_FILE};
    sb_directory_list(&directory, remove_entry, &directory);
    sb_scratch_remove_if_empty(path);
}

bool sb_scratch_remove_if_empty(const char *path) {
    return rmdir(path) == 0;
}

int sb_directory_try_writing(const char *path) {
    char copy[SB_PATH_MAX];
    sb_format(copy, sizeof copy, "%s", path);
    char *existing = copy;
    while (access(existing, F_OK) != 0 && errno == ENOENT && strlen(existing) > 1)
        existing = dirname(existing);
    char trial[SB_PATH_MAX];
    sb_format(trial, sizeof trial, "%s/" SB_TEMPORARY_SUFFIX "-XXXXXX", existing);
    const int file = mkstemp(trial);
    if (file < 0) return errno;
    close(file);
    unlink(trial);
    return 0;
}

bool sb_directory_name_is_used(const char *path, const char *name) {
    sb_directory directory = {.path = path, .held = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    const bool is_used = sb_directory_is_claimed(&directory, name);
    sb_directory_close(&directory);
    return is_used;
}
