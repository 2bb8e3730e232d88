#include "code/module_file.h"

#include "base/log.h"
#include "os/kept_file.h"
#include "os/limits.h"
#include "os/memory.h"
#include "os/process.h"

#include <errno.h>
#include <string.h>

/* Leaves most of a default descriptor limit for our other uses. */
#define MAX_HELD_FILES 384

static unsigned held_files;

const char *sb_module_path(const sb_module *module) {
    const char *real_path = atomic_load(&module->real_path);
    return real_path ? real_path : module->image.path;
}

const char *sb_module_best_path(const sb_module *module) {
    return module->image.is_program ? sb_images_program_link() : sb_module_path(module);
}

static void find_real_path(sb_module *module) {
    char path[SB_PATH_MAX] = "";
    if (!sb_images_mapped_path(module->image.segments, path) && module->image.is_program)
        sb_program_path(path, sizeof path);
    const size_t size = strlen(path) + 1;
    /* Not malloc: a leak checker in the host cannot see the module's pointer to it. */
    char *copy = size > 1 ? sb_pages_alloc(SB_PATH_MAX) : NULL;
    if (copy) atomic_store(&module->real_path, memcpy(copy, path, size));
}

int sb_module_open_related(const sb_module *module, const char *path, sb_file *out) {
    static atomic_bool warned;
    const int error =
        module->is_foreign ? sb_file_open_trusted(path, out) : sb_file_open(path, out);
    if (module->is_foreign && error == EPERM)
        sb_log(atomic_exchange(&warned, true) ? SB_LOG_INFO : SB_LOG_WARN,
               "not reading %s for the names of another process, since another user can write it; "
               "\"stackbeat report --debug-dirs\" can",
               path);
    return error;
}

void sb_module_open_file(sb_module *module) {
    if (module->file_sought || module->image.memory_file || module->image.leave_file_closed) return;
    module->file_sought = true;
    if (sb_module_path(module)[0] != '/' && !module->is_foreign) find_real_path(module);
    sb_file file = SB_NO_FILE;
    if (!sb_files_are_private() || held_files >= MAX_HELD_FILES ||
        sb_module_open_related(module, sb_module_best_path(module), &file) != 0)
        return;
    if (sb_file_is_in_the_way(file, sb_limit_on(SB_OPEN_FILES))) {
        sb_file_close(file);
        return;
    }
    held_files++;
    atomic_store(&module->file, file);
}

void sb_module_make_way(sb_module *module, uint64_t file_limit) {
    if (!sb_file_is_in_the_way(module->file, file_limit)) return;
    sb_module_close_file(module);
    module->file_sought = true;
}

void sb_module_close_file(sb_module *module) {
    sb_file_close(atomic_load(&module->file));
    sb_module_forget_file(module);
}

void sb_module_forget_file(sb_module *module) {
    if (atomic_exchange(&module->file, SB_NO_FILE) != SB_NO_FILE) held_files--;
    module->file_sought = false;
}
