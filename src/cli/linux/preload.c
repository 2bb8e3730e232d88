#include "base/text.h"
#include "cli/posix/host.h"
#include "os/file.h"

#include <link.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

const char *sb_preload_arrange(const char *library) {
    if (strpbrk(library, ":;")) return "the loader cannot take a path with a colon or semicolon";
    bool is_set = true;
    /* A space ends a path in LD_PRELOAD, but not in LD_LIBRARY_PATH. */
    if (strchr(library, ' ')) {
        char directory[SB_PATH_MAX];
        sb_format(directory, sizeof directory, "%.*s", (int)(sb_base_name(library) - library),
                  library);
        is_set = sb_environment_add("LD_LIBRARY_PATH", directory, false);
        library = sb_base_name(library);
    }
    /* AddressSanitizer would refuse to start behind another library. */
    is_set = is_set && sb_environment_add("ASAN_OPTIONS", "verify_asan_link_order=0", true);
    /* First, because the hooks must come before an allocator. */
    return is_set && sb_environment_add("LD_PRELOAD", library, true) ? NULL : "out of memory";
}

typedef struct executable {
    char interpreter[SB_PATH_MAX]; /* "" if there is none */
    bool is_elf;
    ElfW(Ehdr) header;
} executable;

static void read_executable(const char *path, executable *out) {
    *out = (executable){0};
    sb_file file = SB_NO_FILE;
    if (sb_file_open(path, &file) != 0) return;
    out->is_elf = sb_file_read_at(file, 0, &out->header, sizeof out->header) &&
                  memcmp(out->header.e_ident, ELFMAG, SELFMAG) == 0;
    ElfW(Phdr) segment;
    for (size_t i = 0; out->is_elf && i < out->header.e_phnum; i++)
        if (sb_file_read_at(file, out->header.e_phoff + i * sizeof segment, &segment,
                            sizeof segment) &&
            segment.p_type == PT_INTERP && segment.p_filesz < SB_PATH_MAX)
            sb_file_read_at(file, segment.p_offset, out->interpreter, (size_t)segment.p_filesz);
    sb_file_close(file);
}

sb_obstacle sb_loader_obstacle(const char *path) {
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return (sb_obstacle){"has file capabilities", false};
    executable theirs;
    executable ours;
    read_executable(path, &theirs);
    read_executable("/proc/self/exe", &ours);
    if (!theirs.is_elf || !ours.is_elf) return (sb_obstacle){0};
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
