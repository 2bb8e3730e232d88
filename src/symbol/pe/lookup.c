/* Looks addresses up in a PE module: its PDB first, then its COFF symbols, then its exports. */
#include "symbol/lookup.h"

#include "base/log.h"
#include "code/module_file.h"
#include "symbol/pe/pdb.h"
#include "symbol/pe/pe_symbols.h"

#include <string.h>

typedef struct pdb_search {
    const sb_module *module;
    const sb_pe *pe;
    const sb_lookup_options *options;
    sb_batch *batch;
    const char *name;
} pdb_search;

static bool is_image_of(const sb_pe *pe, const sb_image *image) {
    const sb_pe_identity identity = sb_pe_identify(pe);
    return identity.id_size == image->build_id_size &&
           memcmp(identity.id, image->build_id, identity.id_size) == 0;
}

static bool has_drive(sb_slice path) {
    return path.length >= 3 && path.start[1] == ':' && strchr("/\\", path.start[2]);
}

static bool is_on_network(sb_slice path) {
    return sb_slice_skip(&path, "\\\\") || sb_slice_skip(&path, "//");
}

static sb_slice directory_of(const char *path) {
    return (sb_slice){path, (size_t)(sb_base_name(path) - path)};
}

static bool try_directory(const pdb_search *search, sb_slice directory, const char *below) {
    char path[SB_PATH_MAX];
    sb_file file = SB_NO_FILE;
    if (!sb_format(path, sizeof path, "%.*s/%s%s", (int)directory.length, directory.start, below,
                   search->name) ||
        sb_file_open(path, &file) != 0)
        return false;
    const bool fits = sb_file_size(file) <= search->options->memory_limit;
    sb_file_close(file);
    if (!fits && search->options->with_lines)
        sb_log(SB_LOG_INFO, "%s is larger than STACKBEAT_SYMBOL_MEMORY, so its lines are left out",
               path);
    path[directory_of(path).length] = '\0';
    return sb_pdb_lookup(search->module, search->pe, path, search->options->with_lines && fits,
                         search->batch);
}

/* Where a symbol store keeps it: NAME/ID/, with the id's age unpadded. */
static void place_in_store(const pdb_search *search, char out[SB_PATH_MAX]) {
    enum { GUID_DIGITS = 32 };
    char id[2 * SB_PDB_ID_SIZE + 1];
    sb_hex_encode(search->module->image.build_id, SB_PDB_ID_SIZE, id);
    const char *age = id + GUID_DIGITS;
    while (age[0] == '0' && age[1]) age++;
    sb_format(out, SB_PATH_MAX, "%s/%.*s%s/", search->name, GUID_DIGITS, id, age);
}

/* The path that the linker recorded is not followed to another machine, which would be sent the
 * user's credentials. A directory with no drive, such as the default, is one that anyone may make.
 */
static void look_in_pdb(pdb_search search) {
    char recorded[SB_PATH_MAX];
    char in_store[SB_PATH_MAX];
    const uint64_t address = sb_pe_identify(search.pe).pdb_path_address;
    if (!address || !sb_pe_read_text(search.pe, address, recorded, sizeof recorded)) return;
    for (char *at = recorded; (at = strchr(at, '\\'));) *at = '/';
    search.name = sb_base_name(recorded);
    if (!search.name[0] || try_directory(&search, directory_of(sb_module_path(search.module)), ""))
        return;
    place_in_store(&search, in_store);
    for (sb_slice rest = sb_slice_of(search.options->debug_directories); rest.length > 0;) {
        const sb_slice directory = sb_slice_trim(sb_slice_split(&rest, ';'));
        if ((has_drive(directory) || is_on_network(directory)) &&
            (try_directory(&search, directory, in_store) || try_directory(&search, directory, "")))
            return;
    }
    if (has_drive(sb_slice_of(recorded))) try_directory(&search, directory_of(recorded), "");
}

void sb_lookup(const sb_module *module, const sb_lookup_options *options, sb_batch *batch) {
    sb_pe pe;
    sb_file file = SB_NO_FILE;
    sb_file_open(sb_module_path(module), &file);
    const bool has_file = sb_pe_open_file(&pe, file) && is_image_of(&pe, &module->image);
    if (has_file) {
        look_in_pdb((pdb_search){.module = module, .pe = &pe, .options = options, .batch = batch});
        sb_pe_name_by_symbols(&pe, batch);
    } else {
        sb_log(SB_LOG_INFO, "%s is unreadable or has changed; its frames may be named by offset",
               sb_module_path(module));
    }
    if (has_file ||
        (sb_pe_open_loaded(&pe, module->image.bias) && is_image_of(&pe, &module->image)))
        sb_pe_name_by_exports(&pe, batch);
    sb_file_close(file);
}

const sb_build_id_kind sb_lookup_build_id_kind = SB_PDB_ID;

void sb_lookup_hash(const sb_module *module, char out[SB_FILE_HASH_SIZE]) {
    sb_pe pe;
    sb_file file = SB_NO_FILE;
    sb_file_open(sb_module_path(module), &file);
    const bool has_file = sb_pe_open_file(&pe, file) && is_image_of(&pe, &module->image);
    sb_file_hash(file, NULL, has_file ? sb_file_size(file) : 0, out);
    sb_file_close(file);
}

/* Nothing stays loaded or open between batches. */
void sb_lookup_prepare(void) {}

sb_frame_table *sb_lookup_tables(const sb_module *module, const sb_lookup_options *options) {
    (void)module, (void)options;
    return NULL;
}
