/* Looks addresses up in an ELF module: its own file first, then a separate debug file. */
#include "symbol/lookup.h"

#include "base/log.h"
#include "code/module_file.h"
#include "os/elf/exports.h"
#include "os/memory.h"
#include "symbol/dwarf/dwarf.h"
#include "symbol/elf/debug_file.h"
#include "symbol/elf/elf_symbols.h"
#include "symbol/elf/sections.h"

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
    if (sb_module_open_related(module, sb_module_best_path(module), &file) != 0 ||
        !sb_elf_open(out, file) || !is_file_of(out, image)) {
        sb_elf_close(out);
        sb_log(SB_LOG_INFO, "%s is unreadable or has changed; it may have only its exported names",
               sb_module_path(module));
    }
    return file;
}

/* MiniDebugInfo: the symbols that are not exported, in a file of their own within the binary. */
static void name_from_packed_symbols(const sb_module *module, const sb_elf *binary, size_t limit,
                                     sb_batch *batch) {
    const sb_elf_section *section = sb_elf_section_named(binary, ".gnu_debugdata");
    if (!section) return;
    sb_buffer bytes = {0};
    sb_elf inner = {0};
    const char *problem = sb_section_read_xz(binary, section, limit, &bytes);
    if (problem)
        sb_log(SB_LOG_INFO, "cannot read the MiniDebugInfo of %s: %s", sb_module_path(module),
               problem);
    else if (sb_elf_open_memory(&inner, bytes.data, bytes.size))
        sb_elf_name_functions(&inner, SHT_SYMTAB, false, batch);
    sb_elf_close(&inner);
    sb_buffer_free(&bytes);
}

static void name_from_memory(const sb_module *module, sb_batch *batch) {
    const sb_exports exports = sb_exports_copy(&module->image);
    const size_t size = exports.symbols_size + exports.names_size;
    sb_elf_section sections[] = {
        {.sh_type = SHT_STRTAB, .sh_offset = exports.symbols_size, .sh_size = exports.names_size},
        {.sh_type = SHT_DYNSYM, .sh_size = exports.symbols_size}};
    const sb_elf elf = {SB_NO_FILE, exports.bytes, size, .sections = sections,
                        .section_count = SB_COUNT_OF(sections)};
    if (exports.bytes) sb_elf_name_functions(&elf, SHT_DYNSYM, false, batch);
    sb_pages_free(exports.bytes, size);
}

void sb_lookup(const sb_module *module, const sb_lookup_options *options, sb_batch *batch) {
    sb_elf binary = {0};
    sb_debug_file debug = {0};
    const sb_file opened = open_binary(module, &binary);
    const bool own_dwarf = !binary.memory && sb_elf_has_dwarf(&binary);
    const bool own_symbols = sb_elf_section_of_type(&binary, SHT_SYMTAB);
    if (!own_symbols || (options->with_lines && !own_dwarf))
        sb_debug_file_find(module, &binary, options, &debug);

    sb_elf_name_stubs(&binary, batch);
    const bool debug_has_symbols = sb_elf_section_of_type(&debug.elf, SHT_SYMTAB);
    sb_elf_name_functions(debug_has_symbols ? &debug.elf : &binary, SHT_SYMTAB, true, batch);
    sb_elf_name_functions(&binary, SHT_DYNSYM, false, batch);
    if (!own_symbols && !debug_has_symbols)
        name_from_packed_symbols(module, &binary, options->memory_limit, batch);
    if (!binary.sections && !options->is_afterwards && !module->is_foreign)
        name_from_memory(module, batch);
    /* Mapping a file is safe only if truncating it would crash the host anyway. */
    if (options->with_lines && own_dwarf)
        sb_dwarf_lookup(
            &(sb_dwarf_source){module, &binary, sb_module_path(module), module->tag == 0}, options,
            batch);
    else if (options->with_lines && sb_elf_has_dwarf(&debug.elf))
        sb_dwarf_lookup(&(sb_dwarf_source){module, &debug.elf, debug.path, false}, options, batch);

    sb_debug_file_close(&debug);
    sb_file_close(opened);
    sb_elf_close(&binary);
}

static sb_frame_table *add_table(const sb_elf *elf, bool is_debug_frame, uintptr_t bias,
                                 size_t limit, sb_frame_table *others) {
    const sb_elf_section *section =
        sb_elf_section_named(elf, is_debug_frame ? ".debug_frame" : ".eh_frame");
    const uint64_t size = sb_section_size(elf, section);
    void *bytes = size > 0 && size <= limit / 2 ? sb_pages_alloc((size_t)size) : NULL;
    if (!bytes) return others;
    const uintptr_t start = is_debug_frame ? (uintptr_t)bytes : bias + (uintptr_t)section->sh_addr;
    const sb_unwind_tables tables = {.start = start,
                                     .end = start + (uintptr_t)size,
                                     .shift = (uintptr_t)bytes - start,
                                     .is_debug_frame = is_debug_frame,
                                     .base = bias};
    if (sb_section_read(elf, section, bytes, (size_t)size))
        others = sb_frame_table_make(&tables, others);
    sb_pages_free(bytes, (size_t)size);
    return others;
}

sb_frame_table *sb_lookup_tables(const sb_module *module, const sb_lookup_options *options) {
    sb_elf binary = {0};
    sb_debug_file debug = {0};
    const sb_file opened = open_binary(module, &binary);
    const uintptr_t bias = module->image.bias;
    const bool is_separate = !sb_elf_section_named(&binary, ".debug_frame") &&
                             !sb_elf_has_dwarf(&binary) &&
                             sb_debug_file_find(module, &binary, options, &debug);
    sb_frame_table *tables =
        add_table(is_separate ? &debug.elf : &binary, true, bias, options->memory_limit, NULL);
    if (!sb_eh_is_indexed(&module->tables))
        tables = add_table(&binary, false, bias, options->memory_limit, tables);
    sb_debug_file_close(&debug);
    sb_file_close(opened);
    sb_elf_close(&binary);
    return tables;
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
