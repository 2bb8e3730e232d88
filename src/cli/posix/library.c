#include "base/text.h"
#include "cli/system.h"
#include "os/file.h"
#include "os/process.h"

bool sb_preload_find(bool with_hooks, char out[SB_PATH_MAX]) {
    const char *name = with_hooks ? SB_HOOKS_FILE : SB_LIBRARY_FILE;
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
