/* The program's file, which POSIX has no way to find. */
#include "base/text.h"
#include "os/images.h"
#include "os/posix/file.h"
#include "os/process.h"

#include <pthread.h>

static const char *const links[] = {"/proc/self/exe", "/proc/self/path/a.out"};
static const char *working_link;
static char path[SB_PATH_MAX];

static void find_program(void) {
    for (size_t i = 0; i < SB_COUNT_OF(links) && !working_link; i++)
        if (sb_path_kind_of(links[i]) == SB_PATH_FILE && sb_path_absolute(links[i], true, path))
            working_link = links[i];
    if (working_link) return;
    char name[SB_PATH_MAX] = "";
    char found[SB_PATH_MAX];
    sb_images_program_name(name);
    if (!name[0] || !sb_path_absolute(sb_path_of_command(name, found) ? found : name, true, path))
        path[0] = '\0';
}

/* Found once, and early, because the loader's name may be relative to the working directory. */
static const char *program_path(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_program);
    return path;
}

/* A link may stop working, as when the first thread has ended. */
const char *sb_images_program_link(void) {
    const char *found = program_path();
    return working_link && sb_path_kind_of(working_link) == SB_PATH_FILE ? working_link : found;
}

void sb_program_path(char *out, size_t capacity) {
    if (!sb_format(out, capacity, "%s", program_path())) out[0] = '\0';
}

const char *sb_program_name(void) {
    return sb_base_name(program_path());
}

bool sb_images_mapped_path(const sb_segment *segment, char out[SB_PATH_MAX]) {
    (void)segment, (void)out;
    return false;
}

int64_t sb_process_birth(void) {
    return SB_NEVER;
}
