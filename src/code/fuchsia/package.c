/* Finds the files of modules. The loader is handed memory objects and knows only sonames, so they
 * are sought where a component's package keeps them. Whoever reads one checks its build id. */
#include "base/text.h"
#include "object/elf/elf_file.h"
#include "os/process.h"

#include <dirent.h>
#include <pthread.h>
#include <string.h>

static char program_path[SB_PATH_MAX];

static bool is_file_of(const char *path, const sb_image *image) {
    sb_file file = SB_NO_FILE;
    sb_elf elf = {0};
    const bool matches = sb_file_open(path, &file) == 0 && sb_elf_open(&elf, file) &&
                         sb_elf_has_build_id(&elf, image);
    sb_elf_close(&elf);
    sb_file_close(file);
    return matches;
}

static bool find_in(const char *directory, const sb_image *image, char out[SB_PATH_MAX]) {
    DIR *listing = opendir(directory);
    if (!listing) return false;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(listing));)
        found = sb_format(out, SB_PATH_MAX, "%s/%s", directory, entry->d_name) &&
                is_file_of(out, image);
    closedir(listing);
    return found;
}

static void keep_program(void *out, const sb_image *image) {
    if (image->is_program) *(sb_image *)out = *image;
}

/* The program has no name at all, but a package holds few programs. */
static void find_program(void) {
    sb_image program = {0};
    sb_images_visit_permanent(keep_program, &program);
    if (!find_in("/pkg/bin", &program, program_path) &&
        !find_in("/pkg/test", &program, program_path))
        sb_format(program_path, sizeof program_path, "%s", sb_program_name());
}

/* A package never changes. */
const char *sb_images_program_link(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_program);
    return program_path;
}

void sb_program_path(char *out, size_t capacity) {
    sb_format(out, capacity, "%s", sb_images_program_link());
}

/* The program's name is empty, and the kernel's image is "<vDSO>". */
static void write_library_path(void *out, const sb_image *image) {
    /* The C library is also the loader, and is packaged as that. */
    const char *name = strcmp(image->path, "libc.so") == 0 ? "ld.so.1" : image->path;
    if (name[0] && name[0] != '<') sb_format(out, SB_PATH_MAX, "/pkg/lib/%s", name);
}

bool sb_images_mapped_path(const sb_segment *segment, char out[SB_PATH_MAX]) {
    out[0] = '\0';
    sb_images_visit_at(segment->start, write_library_path, out);
    return out[0] != '\0';
}
