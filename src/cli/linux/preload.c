#include "base/arena.h"
#include "base/text.h"
#include "cli/system.h"
#include "os/posix/file.h"
#include "os/process.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define MOST_INTERPRETERS 4

bool sb_preload_find(bool with_hooks, char out[SB_PATH_MAX]) {
    const char *name = with_hooks ? "libstackbeat-hooks.so.1" : "libstackbeat.so.1";
    char home[SB_PATH_MAX];
    sb_program_path(home, sizeof home);
    home[sb_base_name(home) - home] = '\0';
    const char *const places[] = {".", SB_LIBRARIES_FROM_COMMAND};
    for (size_t i = 0; i < SB_COUNT_OF(places); i++) {
        char place[SB_PATH_MAX];
        char directory[SB_PATH_MAX];
        sb_format(place, sizeof place, "%s%s", home, places[i]);
        if (sb_path_absolute(place, true, directory) &&
            sb_format(out, SB_PATH_MAX, "%s/%s", directory, name) &&
            sb_path_kind_of(out) == SB_PATH_FILE)
            return true;
    }
    sb_format(out, SB_PATH_MAX, "%s is in neither %s nor %s%s", name, home, home, places[1]);
    return false;
}

static bool add_to_list(const char *variable, const char *item, bool is_first) {
    const char *list = getenv(variable);
    if (!list || !list[0]) return sb_environment_set(variable, item);
    sb_arena memory = {0};
    const char *longer =
        sb_arena_format(&memory, "%s:%s", is_first ? item : list, is_first ? list : item);
    const bool is_set = longer && sb_environment_set(variable, longer);
    sb_arena_free(&memory);
    return is_set;
}

const char *sb_preload_arrange(const char *library) {
    if (strpbrk(library, ":;")) return "the loader cannot take a path with a colon or semicolon";
    bool is_set = true;
    /* A space ends a path in LD_PRELOAD, but not in LD_LIBRARY_PATH. */
    if (strchr(library, ' ')) {
        char directory[SB_PATH_MAX];
        sb_format(directory, sizeof directory, "%.*s", (int)(sb_base_name(library) - library),
                  library);
        is_set = add_to_list("LD_LIBRARY_PATH", directory, false);
        library = sb_base_name(library);
    }
    /* AddressSanitizer would refuse to start behind another library. */
    is_set = is_set && add_to_list("ASAN_OPTIONS", "verify_asan_link_order=0", true);
    /* First, because the hooks must come before an allocator. */
    return is_set && add_to_list("LD_PRELOAD", library, true) ? NULL : "out of memory";
}

typedef struct executable {
    char interpreter[SB_PATH_MAX]; /* a script's, or the loader; "" if there is none */
    bool is_elf;
    ElfW(Ehdr) header;
} executable;

static void read_executable(const char *path, executable *out) {
    *out = (executable){0};
    sb_file file = SB_NO_FILE;
    if (sb_file_open(path, &file) != 0) return;
    char first[256] = "";
    sb_file_read_at(file, 0, first, (size_t)SB_MIN(sb_file_size(file), sizeof first - 1));
    const char *named = first + 2 + strspn(first + 2, " \t");
    if (first[0] == '#' && first[1] == '!')
        sb_format(out->interpreter, SB_PATH_MAX, "%.*s", (int)strcspn(named, " \t\n"), named);
    memcpy(&out->header, first, sizeof out->header);
    out->is_elf = memcmp(first, ELFMAG, SELFMAG) == 0;
    ElfW(Phdr) segment;
    for (size_t i = 0; out->is_elf && i < out->header.e_phnum; i++)
        if (sb_file_read_at(file, out->header.e_phoff + i * sizeof segment, &segment,
                            sizeof segment) &&
            segment.p_type == PT_INTERP && segment.p_filesz < SB_PATH_MAX)
            sb_file_read_at(file, segment.p_offset, out->interpreter, (size_t)segment.p_filesz);
    sb_file_close(file);
}

static const char *privilege_of(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0) return NULL;
    if ((status.st_mode & S_ISUID) && status.st_uid != getuid()) return "is setuid";
    if ((status.st_mode & S_ISGID) && status.st_gid != getgid()) return "is setgid";
    const bool gains = getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0;
    return gains ? "has file capabilities" : NULL;
}

sb_obstacle sb_preload_obstacle(const char *program) {
    char path[SB_PATH_MAX];
    if (!sb_path_of_command(program, path) || access(path, X_OK) != 0) return (sb_obstacle){0};
    executable theirs;
    executable ours;
    read_executable(path, &theirs);
    for (int i = 0; i < MOST_INTERPRETERS && !theirs.is_elf && theirs.interpreter[0]; i++) {
        sb_format(path, sizeof path, "%s", theirs.interpreter);
        read_executable(path, &theirs);
    }
    read_executable("/proc/self/exe", &ours);
    const char *privilege = privilege_of(path);
    if (privilege || !theirs.is_elf || !ours.is_elf) return (sb_obstacle){privilege, false};
    if (theirs.header.e_machine != ours.header.e_machine ||
        theirs.header.e_ident[EI_CLASS] != ours.header.e_ident[EI_CLASS])
        return (sb_obstacle){"is built for another CPU", true};
    const char *loader = sb_base_name(ours.interpreter);
    if (!theirs.interpreter[0] && strcmp(sb_base_name(path), loader) != 0)
        return (sb_obstacle){"is statically linked", false};
    if (theirs.interpreter[0] && !strstr(theirs.interpreter, "musl") != !strstr(loader, "musl"))
        return (sb_obstacle){"is built for another C library", true};
    return (sb_obstacle){0};
}
