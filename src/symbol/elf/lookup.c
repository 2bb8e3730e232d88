/* Looks addresses up in an ELF module: its own file first, then a separate debug file. */
#include "symbol/lookup.h"

#include "base/log.h"
#include "code/module_file.h"
#include "symbol/dwarf/dwarf.h"
#include "symbol/elf/debug_file.h"
#include "symbol/elf/elf_symbols.h"

static bool is_file_of(const sb_elf *elf, const sb_image *image) {
    if (image->build_id_size > 0) return sb_elf_has_build_id(elf, image);
    return (uint32_t)elf->header.e_shoff == image->witnesses[0].value;
}

/* Returns a descriptor for the caller to close, if it had to open one. */
static sb_file open_binary(const sb_module *module, sb_elf *out) {
    const sb_image *image = &module->image;
    if (image->memory_file) {
        sb_elf_open_memory(out, (const void *)image->memory_file, image->memory_file_size);
        return SB_NO_FILE;
    }
    const sb_file held = atomic_load(&module->file);
    if (held != SB_NO_FILE && sb_elf_open(out, held) && is_file_of(out, image)) return SB_NO_FILE;
    sb_elf_close(out);

    sb_file file = SB_NO_FILE;
    if (sb_file_open(sb_module_best_path(module), &file) != 0 || !sb_elf_open(out, file) ||
        !is_file_of(out, image)) {
        sb_elf_close(out);
        sb_log(SB_LOG_INFO, "%s is unreadable or has changed; its frames may be named by offset",
               sb_module_path(module));
    }
    return file;
}

static bool has_dwarf(const sb_elf *elf) {
    return sb_elf_section_named(elf, ".debug_info") || sb_elf_section_named(elf, ".zdebug_info");
}

void sb_lookup(const sb_module *module, const sb_lookup_options *options, sb_batch *batch) {
    sb_elf binary = {0};
    sb_elf debug = {0};
    const sb_file opened = open_binary(module, &binary);
    const bool own_dwarf = !binary.memory && has_dwarf(&binary);
    const bool complete =
        sb_elf_section_of_type(&binary, SHT_SYMTAB) && (own_dwarf || !options->with_lines);
    const bool separate =
        !complete && sb_debug_file_open(module, &binary, options->debug_directories, &debug);

    sb_elf_name_stubs(&binary, batch);
    sb_elf_name_functions(separate ? &debug : &binary, SHT_SYMTAB, batch);
    sb_elf_name_functions(&binary, SHT_DYNSYM, batch);
    /* Mapping a file is safe only if truncating it would crash the host anyway. */
    if (options->with_lines && own_dwarf)
        sb_dwarf_lookup(module, &binary, module->tag == 0, options, batch);
    else if (options->with_lines && separate && has_dwarf(&debug))
        sb_dwarf_lookup(module, &debug, false, options, batch);

    if (separate) sb_file_close(debug.file);
    sb_file_close(opened);
    sb_elf_close(&debug);
    sb_elf_close(&binary);
}

const sb_build_id_kind sb_lookup_build_id_kind = SB_GNU_BUILD_ID;

void sb_lookup_hash(const sb_module *module, char out[SB_FILE_HASH_SIZE]) {
    sb_elf binary = {0};
    const sb_file opened = open_binary(module, &binary);
    sb_file_hash(binary.file, binary.memory, binary.memory || binary.sections ? binary.size : 0,
                 out);
    sb_file_close(opened);
    sb_elf_close(&binary);
}

void sb_lookup_prepare(void) {
    sb_dwarf_prepare();
}
