/* Finds the dSYM whose UUID is the module's, and opens it. */
#include "symbol/macho/dsym.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "code/module_file.h"
#include "object/macho/macho_file.h"
#include "symbol/macho/libdwarf.h"

#include <arpa/inet.h>
#include <string.h>

#define MOST_SLICES 8
#define LARGEST_COMMANDS (64 * SB_KIB)

static sb_libdwarf dw;

/* Returned where there is no place for an error, in place of ending the process. */
static void ignore_error(Dwarf_Error error, Dwarf_Ptr unused) {
    (void)error, (void)unused;
}

const char *sb_dsym_prepare(void) {
#define SYMBOL(function) {#function, offsetof(sb_libdwarf, function)},
    static const sb_library_symbol symbols[] = {SB_LIBDWARF_FUNCTIONS(SYMBOL)};
    static bool is_loaded;
    const char *problem =
        is_loaded ? NULL : sb_library_load(SB_LIBRARY_DWARF, symbols, SB_COUNT_OF(symbols), &dw);
    is_loaded = !problem;
    return problem;
}

static bool has_uuid_at(sb_file file, uint64_t offset, const sb_image *image) {
    uint8_t header[SB_MACHO_HEADER_SIZE];
    const size_t size =
        sb_file_read_at(file, offset, header, sizeof header) ? sb_macho_size(header) : 0;
    uint8_t *commands = size > 0 && size <= LARGEST_COMMANDS ? sb_alloc(1, size) : NULL;
    sb_macho macho;
    const bool matches =
        commands && sb_file_read_at(file, offset, commands, size) &&
        sb_macho_parse(commands, size, (uintptr_t)commands, &macho) && macho.uuid.size > 0 &&
        macho.uuid.size == image->build_id_size &&
        memcmp((const void *)macho.uuid.start, image->build_id, macho.uuid.size) == 0;
    sb_free(commands);
    return matches;
}

typedef struct found_file {
    char path[SB_PATH_MAX];
    unsigned slice; /* a universal file has one for each CPU */
    uint64_t size;
} found_file;

static bool is_dsym_of(const sb_image *image, found_file *out) {
    static const uint32_t universal = 0xCAFEBABE;
    struct {
        uint32_t magic, count;
        struct {
            uint32_t cpu, model, offset, size, alignment;
        } slices[MOST_SLICES];
    } list;
    sb_file file = SB_NO_FILE;
    if (sb_file_open(out->path, &file) != 0) return false;
    const bool is_list =
        sb_file_read_at(file, 0, &list, sizeof list) && ntohl(list.magic) == universal;
    bool matches = !is_list && has_uuid_at(file, 0, image);
    out->size = sb_file_size(file);
    out->slice = 0;
    for (unsigned i = 0; is_list && !matches && i < SB_MIN(ntohl(list.count), MOST_SLICES); i++) {
        matches = has_uuid_at(file, ntohl(list.slices[i].offset), image);
        out->size = ntohl(list.slices[i].size);
        out->slice = i;
    }
    sb_file_close(file);
    return matches;
}

static bool is_in(sb_slice directory, sb_slice bundle, const char *name, const sb_image *image,
                  found_file *out) {
    return sb_format(out->path, sizeof out->path, "%.*s/%.*s.dSYM/Contents/Resources/DWARF/%s",
                     (int)directory.length, directory.start, (int)bundle.length, bundle.start,
                     name) &&
           is_dsym_of(image, out);
}

/* It is named after the module, or after a bundle such as Shop.app that holds the module. It lies
 * beside that, or in one of the directories. */
static bool find(const sb_module *module, const char *directories, found_file *out) {
    const char *path = sb_module_path(module);
    const char *name = sb_base_name(path);
    for (sb_slice rest = sb_slice_of(path); rest.length > 0;) {
        const sb_slice bundle = sb_slice_split(&rest, '/');
        if (bundle.start == path ||
            (bundle.start != name && !memchr(bundle.start, '.', bundle.length)))
            continue;
        if (is_in((sb_slice){path, (size_t)(bundle.start - path) - 1}, bundle, name, &module->image,
                  out))
            return true;
        for (sb_slice list = sb_slice_of(directories); list.length > 0;)
            if (is_in(sb_slice_split(&list, ':'), bundle, name, &module->image, out)) return true;
    }
    return false;
}

void sb_dsym_lookup(const sb_module *module, const sb_lookup_options *options, sb_batch *batch) {
    static bool has_warned;
    found_file found;
    if (!find(module, options->debug_directories, &found)) return;
    /* libdwarf reads the sections whole, and has no limit of its own. */
    const char *problem = found.size > options->memory_limit / 2
                              ? "it is more than half of STACKBEAT_SYMBOL_MEMORY"
                              : sb_dsym_prepare();
    Dwarf_Debug file = NULL;
    if (!problem && dw.dwarf_init_path_a(found.path, NULL, 0, DW_GROUPNUMBER_ANY, found.slice,
                                         ignore_error, NULL, &file, NULL) != DW_DLV_OK)
        problem = "it is damaged";
    if (problem) {
        sb_log(has_warned ? SB_LOG_INFO : SB_LOG_WARN, "cannot read lines from %s: %s", found.path,
               problem);
        has_warned = true;
        return;
    }
    sb_dsym_read_units(&dw, file, options, batch);
    dw.dwarf_finish(file);
}
