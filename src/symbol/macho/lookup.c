/* Looks addresses up in a Mach-O module's memory, since the system's libraries have no files. */
#include "symbol/lookup.h"

#include "base/alloc.h"
#include "base/log.h"
#include "code/module_file.h"
#include "os/memory.h"
#include "symbol/macho/dsym.h"
#include "symbol/macho/macho_symbols.h"

static bool is_mapped(const sb_image *image) {
    return sb_memory_holds(image->witnesses[0].address, image->witnesses[0].value);
}

static bool read_commands(uintptr_t address, sb_macho *out, sb_profile *dictionary) {
    uint8_t header[SB_MACHO_HEADER_SIZE];
    if (sb_memory_copy(header, address, sizeof header) != sizeof header) return false;
    const size_t size = sb_macho_size(header);
    void *copy = size > 0 ? sb_alloc(1, size) : NULL;
    if (size > 0 && !copy) dictionary->failed = true;
    const bool parsed =
        copy && sb_macho_parse(copy, sb_memory_copy(copy, address, size), address, out);
    sb_free(copy);
    return parsed;
}

void sb_lookup(const sb_module *module, const sb_lookup_options *options, sb_batch *batch) {
    if (options->with_lines) sb_dsym_lookup(module, options, batch);
    sb_macho macho;
    if (is_mapped(&module->image) &&
        read_commands(module->image.start, &macho, batch->dictionary)) {
        sb_macho_name(&macho, batch);
        if (is_mapped(&module->image)) return;
    }
    /* Whatever was read may belong to the image that has taken its place. */
    for (size_t i = 0; i < batch->count; i++) {
        batch->queries[i].symbol = 0;
        batch->queries[i].function_start = 0;
    }
    sb_log(SB_LOG_INFO, "%s has been unloaded; without a dSYM its frames are named by offset",
           sb_module_path(module));
}

const sb_build_id_kind sb_lookup_build_id_kind = SB_MACHO_UUID;

void sb_lookup_hash(const sb_module *module, char out[SB_FILE_HASH_SIZE]) {
    sb_file file = SB_NO_FILE;
    const bool has_file = sb_file_open(sb_module_path(module), &file) == 0;
    sb_file_hash(file, NULL, has_file ? sb_file_size(file) : 0, out);
    sb_file_close(file);
}

/* There is no chroot to get ahead of. */
void sb_lookup_prepare(void) {}

sb_frame_table *sb_lookup_tables(const sb_module *module, const sb_lookup_options *options) {
    (void)module, (void)options;
    return NULL;
}
