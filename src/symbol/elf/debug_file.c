#include "symbol/elf/debug_file.h"

#include "base/text.h"
#include "code/module_file.h"

#include <string.h>
#include <zlib.h>

typedef struct wanted {
    const sb_image *image;
    char link[256];
    uint32_t checksum; /* decides when there is no build id */
} wanted;

static bool has_checksum(const sb_elf *elf, uint32_t expected) {
    uint8_t chunk[32 * SB_KIB];
    uLong checksum = 0;
    for (uint64_t at = 0; at < elf->size; at += sizeof chunk) {
        const size_t size = (size_t)SB_MIN(sizeof chunk, elf->size - at);
        if (!sb_file_read_at(elf->file, at, chunk, size)) return false;
        checksum = crc32(checksum, chunk, (uInt)size);
    }
    return checksum == expected;
}

static bool try_path(const char *path, const wanted *want, sb_elf *out) {
    sb_file file = SB_NO_FILE;
    if (sb_file_open(path, &file) != 0) return false;
    if (sb_elf_open(out, file) && sb_elf_section_of_type(out, SHT_SYMTAB) &&
        (want->image->build_id_size > 0 ? sb_elf_has_build_id(out, want->image)
                                        : has_checksum(out, want->checksum)))
        return true;
    sb_elf_close(out);
    sb_file_close(file);
    return false;
}

static bool read_link(const sb_elf *binary, wanted *want) {
    const sb_elf_section *section = sb_elf_section_named(binary, ".gnu_debuglink");
    sb_elf_string(binary, section, 0, want->link, sizeof want->link);
    const size_t after_name = sb_align_up(strlen(want->link) + 1, sizeof want->checksum);
    return want->link[0] && sb_elf_read(binary, section, after_name, &want->checksum,
                                        sizeof want->checksum) == sizeof want->checksum;
}

bool sb_debug_file_open(const sb_module *module, const sb_elf *binary, const char *directories,
                        sb_elf *out) {
    wanted want = {.image = &module->image};
    char path[SB_PATH_MAX];
    char id[2 * SB_BUILD_ID_MAX + 1];
    sb_hex_encode(module->image.build_id, module->image.build_id_size, id);
    for (sb_slice rest = sb_slice_of(directories); id[0] && rest.length > 0;) {
        const sb_slice root = sb_slice_split(&rest, ':');
        sb_format(path, sizeof path, "%.*s/.build-id/%.2s/%s.debug", (int)root.length, root.start,
                  id, id + 2);
        if (try_path(path, &want, out)) return true;
    }

    char real[SB_PATH_MAX];
    if (!read_link(binary, &want) || !sb_path_absolute(sb_module_path(module), true, real))
        return false;
    const int home = (int)(sb_base_name(real) - real);
    sb_format(path, sizeof path, "%.*s%s", home, real, want.link);
    if (try_path(path, &want, out)) return true;
    sb_format(path, sizeof path, "%.*s.debug/%s", home, real, want.link);
    if (try_path(path, &want, out)) return true;
    for (sb_slice rest = sb_slice_of(directories); rest.length > 0;) {
        const sb_slice root = sb_slice_split(&rest, ':');
        sb_format(path, sizeof path, "%.*s%.*s%s", (int)root.length, root.start, home, real,
                  want.link);
        if (try_path(path, &want, out)) return true;
    }
    return false;
}
