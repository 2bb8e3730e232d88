#include "symbol/dwarf/split.h"

#include "base/log.h"
#include "code/module_file.h"
#include "object/dwarf_reader.h"
#include "os/allocation_guard.h"
#include "symbol/elf/sections.h"

#include <string.h>

enum { INFO, ABBREVIATIONS, STRING_OFFSETS, RANGE_LISTS, STRINGS, ADDRESSES, RANGES, PART_COUNT };

/* With each one's number in the index of a package. */
static const struct {
    const char *name;
    uint32_t column;
} parts[PART_COUNT] = {{".debug_info", 1},     {".debug_abbrev", 3}, {".debug_str_offsets", 6},
                       {".debug_rnglists", 8}, {".debug_str", 0},    {".debug_addr", 0},
                       {".debug_ranges", 0}};

typedef struct empty_file {
    ElfW(Ehdr) header;
    sb_elf_section sections[2 + PART_COUNT];
    char names[PART_COUNT * 24];
} empty_file;

static void *take_memory(const sb_split *self, uint64_t size) {
    void *block = size < SIZE_MAX / 2 ? sb_region_alloc(self->memory, (size_t)size) : NULL;
    if (!block) sb_allocation_guard_escape();
    return block;
}

static const sb_elf_section *section_for(const sb_elf *elf, size_t part) {
    char name[32];
    sb_format(name, sizeof name, "%s.dwo", parts[part].name);
    const sb_elf_section *chosen = NULL;
    /* Each type may have a section of the same name, ahead of the unit's. */
    for (size_t i = 0; i < elf->section_count; i++) {
        char found[32];
        sb_elf_section_name(elf, &elf->sections[i], found, sizeof found);
        if (strcmp(found, name) == 0) chosen = sb_elf_section_at(elf, i);
    }
    return chosen;
}

static Elf_Data read_whole(const sb_split *self, const sb_elf *elf, const sb_elf_section *section) {
    const uint64_t size = sb_section_size(elf, section);
    void *bytes = size > 0 ? take_memory(self, size) : NULL;
    if (!bytes || !sb_section_read(elf, section, bytes, (size_t)size)) return (Elf_Data){0};
    return (Elf_Data){.d_buf = bytes, .d_size = (size_t)size};
}

static Elf_Data from_offset(Elf_Data data, uint64_t offset) {
    if (offset >= data.d_size) return (Elf_Data){0};
    return (Elf_Data){.d_buf = (char *)data.d_buf + offset, .d_size = data.d_size - (size_t)offset};
}

static uint64_t number_at(sb_reader table, uint64_t index, size_t size) {
    sb_read_block(&table, index * size);
    return sb_read_unsigned(&table, size);
}

static bool read_from_package(sb_split *self, uint64_t id, Elf_Data *out) {
    const sb_elf *elf = &self->package.elf;
    if (!self->package_index.d_buf)
        self->package_index = read_whole(self, elf, sb_elf_section_named(elf, ".debug_cu_index"));
    if (!self->package_index.d_buf) return false;
    const uint8_t *start = self->package_index.d_buf;
    sb_reader in = {.at = start, .end = start + self->package_index.d_size};
    const bool is_standard = sb_read_unsigned(&in, 4) != 2;
    const uint64_t columns = SB_MIN(number_at(in, 0, 4), 16);
    const uint64_t units = number_at(in, 1, 4);
    const uint64_t slots = number_at(in, 2, 4);
    sb_read_block(&in, 12);
    sb_reader ids = sb_read_block(&in, slots * 8);
    const sb_reader rows = sb_read_block(&in, slots * 4);
    uint64_t row = 0;
    for (uint64_t slot = 0; !in.failed && !row && slot < slots; slot++)
        if (sb_read_unsigned(&ids, 8) == id) row = number_at(rows, slot, 4);
    for (uint64_t column = 0; row && column < columns; column++) {
        size_t part = 0;
        while (part < STRINGS && parts[part].column != number_at(in, column, 4)) part++;
        if (part == STRINGS || (part == RANGE_LISTS && !is_standard)) continue;
        const uint64_t size = number_at(in, (units + row) * columns + column, 4);
        out[part].d_buf = take_memory(self, size);
        out[part].d_size =
            sb_elf_read(elf, section_for(elf, part), number_at(in, row * columns + column, 4),
                        out[part].d_buf, (size_t)size);
    }
    if (row && !self->package_strings.d_buf)
        self->package_strings = read_whole(self, elf, section_for(elf, STRINGS));
    out[STRINGS] = self->package_strings;
    return row != 0;
}

/* At `path`, or under its last name beside the debug information or in a debug directory. */
static bool open_somewhere(const sb_split *self, const char *path, sb_debug_file *out) {
    char other[SB_PATH_MAX];
    const sb_module *module = self->source->module;
    const char *home = self->source->path;
    sb_format(other, sizeof other, "%.*s%s", (int)(sb_base_name(home) - home), home,
              sb_base_name(path));
    if (sb_debug_file_open(module, path, out) || sb_debug_file_open(module, other, out))
        return true;
    for (sb_slice rest = sb_slice_of(self->directories); rest.length > 0;) {
        const sb_slice root = sb_slice_split(&rest, ':');
        sb_format(other, sizeof other, "%.*s/%s", (int)root.length, root.start, sb_base_name(path));
        if (sb_debug_file_open(module, other, out)) return true;
    }
    return false;
}

static void open_package(sb_split *self) {
    const char *const owners[] = {sb_module_path(self->source->module), self->source->path};
    for (size_t i = 0; !self->was_package_sought && i < SB_COUNT_OF(owners); i++) {
        char path[SB_PATH_MAX];
        const size_t ending = sb_ends_with(owners[i], ".debug") ? strlen(".debug") : 0;
        sb_format(path, sizeof path, "%.*s.dwp", (int)(strlen(owners[i]) - ending), owners[i]);
        self->was_package_sought = open_somewhere(self, path, &self->package);
    }
    self->was_package_sought = true;
}

static bool read_from_own_file(sb_split *self, const char *path, Elf_Data *out) {
    if (!open_somewhere(self, path, &self->single)) return false;
    for (size_t part = 0; part <= STRINGS; part++)
        out[part] = read_whole(self, &self->single.elf, section_for(&self->single.elf, part));
    sb_debug_file_close(&self->single);
    return true;
}

static Dwarf *open_in_memory(const sb_split *self, const Elf_Data *contents) {
    empty_file *file = memset(take_memory(self, sizeof *file), 0, sizeof *file);
    file->header = self->source->elf->header;
    file->header.e_phnum = 0;
    file->header.e_shoff = offsetof(empty_file, sections);
    file->header.e_shnum = SB_COUNT_OF(file->sections);
    file->header.e_shstrndx = 1;
    const sb_elf_section names = {.sh_type = SHT_STRTAB,
                                  .sh_offset = offsetof(empty_file, names),
                                  .sh_size = sizeof file->names};
    file->sections[1] = names;
    for (uint32_t part = 0, at = 1; part < PART_COUNT;
         part++, at += (uint32_t)(sizeof file->names / PART_COUNT)) {
        memcpy(file->names + at, parts[part].name, strlen(parts[part].name) + 1);
        file->sections[2 + part] = (sb_elf_section){
            .sh_name = at, .sh_type = SHT_PROGBITS, .sh_offset = names.sh_offset, .sh_size = 1};
    }
    Elf *elf = self->dw->elf_memory((char *)file, sizeof *file);
    for (size_t part = 0; part < PART_COUNT; part++) {
        Elf_Data *data = self->dw->elf_getdata(self->dw->elf_getscn(elf, 2 + part), NULL);
        if (!data) return NULL;
        data->d_buf = contents[part].d_buf;
        data->d_size = contents[part].d_size;
    }
    Dwarf *dwarf = self->dw->dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    if (dwarf) self->dw->dwarf_new_oom_handler(dwarf, sb_allocation_guard_escape);
    return dwarf;
}

/* A file that was built again has another id. */
static bool find_unit(const sb_libdw *dw, Dwarf *dwarf, uint64_t wanted, Dwarf_Die *root) {
    Dwarf_CU *unit = NULL;
    uint64_t id = 0;
    while (dwarf && dw->dwarf_get_units(dwarf, unit, &unit, NULL, NULL, root, NULL) == 0)
        if (dw->dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL) == 0 && id == wanted)
            return true;
    return false;
}

bool sb_split_open(sb_split *self, Dwarf_Die *skeleton, Dwarf_Die *root) {
    const sb_libdw *dw = self->dw;
    const char *name = sb_die_text(dw, skeleton, DW_AT_dwo_name);
    if (!name) name = sb_die_text(dw, skeleton, DW_AT_GNU_dwo_name);
    uint64_t id = 0;
    if (!name || dw->dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL) != 0)
        return false;
    const char *directory = name[0] == '/' ? NULL : sb_die_text(dw, skeleton, DW_AT_comp_dir);
    char path[SB_PATH_MAX];
    sb_format(path, sizeof path, "%s%s%s", directory ? directory : "", directory ? "/" : "", name);

    const uint64_t first_address = sb_die_number(
        dw, skeleton, DW_AT_addr_base, sb_die_number(dw, skeleton, DW_AT_GNU_addr_base, 0));
    Elf_Data contents[PART_COUNT] = {
        [ADDRESSES] = from_offset(self->addresses, first_address),
        [RANGES] =
            from_offset(self->ranges, sb_die_number(dw, skeleton, DW_AT_GNU_ranges_base, 0))};
    open_package(self);
    if ((read_from_package(self, id, contents) || read_from_own_file(self, path, contents)) &&
        find_unit(dw, open_in_memory(self, contents), id, root))
        return true;
    if (!self->has_missed)
        sb_log(SB_LOG_INFO, "%s lacks some inlined frames: neither %s nor a .dwp has them",
               sb_module_path(self->source->module), path);
    self->has_missed = true;
    return false;
}

void sb_split_close_files(sb_split *self) {
    sb_debug_file_close(&self->package);
    sb_debug_file_close(&self->single);
}
