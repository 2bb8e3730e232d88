#include "base/text.h"
#include "cli/posix/host.h"
#include "os/posix/file.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_INTERPRETERS 4

/* Replaces the path of a script with that of its interpreter. */
static bool find_interpreter(char path[SB_PATH_MAX]) {
    sb_file file = SB_NO_FILE;
    if (sb_file_open(path, &file) != 0) return false;
    char first[256] = "";
    sb_file_read_at(file, 0, first, (size_t)SB_MIN(sb_file_size(file), sizeof first - 1));
    sb_file_close(file);
    const char *named = first + 2 + strspn(first + 2, " \t");
    return first[0] == '#' && first[1] == '!' &&
           sb_format(path, SB_PATH_MAX, "%.*s", (int)strcspn(named, " \t\n"), named);
}

sb_obstacle sb_preload_obstacle(const char *program) {
    char path[SB_PATH_MAX];
    if (!sb_path_of_command(program, path) || access(path, X_OK) != 0) return (sb_obstacle){0};
    for (int i = 0; i < MOST_INTERPRETERS && find_interpreter(path);) i++;
    struct stat status;
    if (stat(path, &status) != 0) return (sb_obstacle){0};
    if ((status.st_mode & S_ISUID) && status.st_uid != getuid())
        return (sb_obstacle){"is setuid", false};
    if ((status.st_mode & S_ISGID) && status.st_gid != getgid())
        return (sb_obstacle){"is setgid", false};
    return sb_loader_obstacle(path);
}
