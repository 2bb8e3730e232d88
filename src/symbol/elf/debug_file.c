#include "symbol/elf/debug_file.h"

#include "base/log.h"
#include "base/text.h"
#include "code/module_file.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#define LONGEST_LINK 256

typedef struct search {
    const sb_lookup_options *options;
    sb_image identity; /* only its build id */
    char id[2 * SB_BUILD_ID_MAX + 1];
    const char *name; /* of the module */
    char link[LONGEST_LINK];
    bool has_checksum;
    uint32_t checksum; /* decides when there is no build id */
    bool wants_symbols;
    bool takes_any;
    sb_debug_file *out;
    const sb_module *module;
    char places[600]; /* that were tried */
} search;

bool sb_elf_has_dwarf(const sb_elf *elf) {
    return sb_elf_section_named(elf, ".debug_info") || sb_elf_section_named(elf, ".zdebug_info");
}

bool sb_debug_file_open(const sb_module *module, const char *path, sb_debug_file *out) {
    sb_file file = SB_NO_FILE;
    if (sb_module_open_related(module, path, &file) == 0 && sb_elf_open(&out->elf, file) &&
        sb_path_absolute(path, true, out->path))
        return true;
    sb_elf_close(&out->elf);
    sb_file_close(file);
    return false;
}

void sb_debug_file_close(sb_debug_file *file) {
    if (file->elf.sections) sb_file_close(file->elf.file);
    sb_elf_close(&file->elf);
}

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

static bool is_wanted(const search *self, const sb_elf *elf) {
    if (!self->takes_any && !sb_elf_has_dwarf(elf) &&
        !(self->wants_symbols && sb_elf_section_of_type(elf, SHT_SYMTAB)))
        return false;
    if (self->id[0]) return sb_elf_has_build_id(elf, &self->identity);
    return self->has_checksum ? has_checksum(elf, self->checksum) : self->takes_any;
}

static bool is_found(const search *self) {
    return self->out->elf.sections != NULL;
}

static void try_file(search *self, const char *path) {
    if (!is_found(self) && sb_debug_file_open(self->module, path, self->out) &&
        !is_wanted(self, &self->out->elf))
        sb_debug_file_close(self->out);
}

static void note_place(search *self, const char *path) {
    const size_t length = strlen(self->places);
    sb_format(self->places + length, sizeof self->places - length, "%s%s", length ? ", " : "",
              path);
}

SB_PRINTF(2) static void try_path(search *self, const char *format, ...) {
    char path[SB_PATH_MAX];
    va_list values;
    va_start(values, format);
    vsnprintf(path, sizeof path, format, values);
    va_end(values);
    note_place(self, path);
    try_file(self, path);
}

static bool starts_with(const char *text, const char *prefix, size_t length) {
    return length > 0 && strncmp(text, prefix, length) == 0;
}

typedef struct listing {
    search *search;
    const char *directory;
} listing;

/* Only the command can afford to look into every file. */
static void try_entry(void *context, const sb_directory_entry *entry) {
    const listing *within = context;
    search *self = within->search;
    char path[SB_PATH_MAX];
    const bool is_likely =
        strcmp(entry->name, sb_base_name(self->link)) == 0 ||
        (self->id[0] &&
         (self->options->is_afterwards || starts_with(entry->name, self->id, strlen(self->id)) ||
          starts_with(entry->name, self->name, strcspn(self->name, "."))));
    if (is_likely && sb_format(path, sizeof path, "%s/%s", within->directory, entry->name))
        try_file(self, path);
}

static void search_directories(search *self) {
    for (sb_slice rest = sb_slice_of(self->options->debug_directories); rest.length > 0;) {
        const sb_slice part = sb_slice_split(&rest, ':');
        char root[SB_PATH_MAX];
        if (is_found(self) || !sb_format(root, sizeof root, "%.*s", (int)part.length, part.start))
            continue;
        if (sb_path_kind_of(root) == SB_PATH_FILE) {
            try_path(self, "%s", root);
            continue;
        }
        if (self->id[0]) try_path(self, "%s/.build-id/%.2s/%s.debug", root, self->id, self->id + 2);
        if (self->id[0]) try_path(self, "%s/%s/debuginfo", root, self->id);
        if (self->link[0]) try_path(self, "%s/%s", root, sb_base_name(self->link));
        note_place(self, root);
        sb_directory directory = {.path = root, .held = SB_NO_FILE};
        if (!is_found(self)) sb_directory_list(&directory, try_entry, &(listing){self, root});
    }
}

static void follow_link(search *self, const char *binary_path) {
    char real[SB_PATH_MAX];
    if (is_found(self) || !self->link[0] || !sb_path_absolute(binary_path, true, real)) return;
    const int home = (int)(sb_base_name(real) - real);
    try_path(self, "%.*s%s", home, real, self->link);
    try_path(self, "%.*s.debug/%s", home, real, self->link);
    for (sb_slice rest = sb_slice_of(self->options->debug_directories); rest.length > 0;) {
        const sb_slice root = sb_slice_split(&rest, ':');
        try_path(self, "%.*s%.*s%s", (int)root.length, root.start, home, real, self->link);
    }
}

static void fetch(search *self, const char *for_path) {
    char path[SB_PATH_MAX];
    if (!is_found(self) && self->id[0] && self->options->fetch &&
        self->options->fetch(self->id, for_path, path))
        try_file(self, path);
}

bool sb_debug_file_find(const sb_module *module, const sb_elf *binary,
                        const sb_lookup_options *options, sb_debug_file *out) {
    const char *path = sb_module_path(module);
    search self = {
        options,    module->image,    .name = sb_base_name(path),
        .out = out, .module = module, .wants_symbols = !sb_elf_section_of_type(binary, SHT_SYMTAB)};
    sb_hex_encode(module->image.build_id, module->image.build_id_size, self.id);
    const sb_elf_section *link = sb_elf_section_named(binary, ".gnu_debuglink");
    sb_elf_string(binary, link, 0, self.link, sizeof self.link);
    const size_t after_name = sb_align_up(strlen(self.link) + 1, sizeof self.checksum);
    self.has_checksum = sb_elf_read(binary, link, after_name, &self.checksum,
                                    sizeof self.checksum) == sizeof self.checksum;
    if (self.id[0] || self.has_checksum) search_directories(&self);
    follow_link(&self, path);
    fetch(&self, path);
    if (atomic_exchange(&((sb_module *)(uintptr_t)module)->is_search_logged, true))
        return is_found(&self);
    if (is_found(&self))
        sb_log(SB_LOG_INFO, "the debug file of %s is %s", path, out->path);
    else
        sb_log(SB_LOG_INFO, "no debug file for %s; %s%s", path,
               self.places[0] ? "sought " : "it has neither a build id nor a debug link",
               self.places);
    return is_found(&self);
}

bool sb_debug_file_find_shared(const sb_module *module, const sb_elf *debug, const char *debug_path,
                               const sb_lookup_options *options, sb_debug_file *out) {
    enum { BEFORE_STANDARD_NAME = 3 };
    search self = {options, .name = "", .takes_any = true, .out = out, .module = module};
    const sb_elf_section *link = sb_elf_section_named(debug, ".gnu_debugaltlink");
    sb_elf_string(debug, link ? link : sb_elf_section_named(debug, ".debug_sup"),
                  link ? 0 : BEFORE_STANDARD_NAME, self.link, sizeof self.link);
    if (!self.link[0]) return false;
    self.identity.build_id_size =
        sb_elf_read(debug, link, strlen(self.link) + 1, self.identity.build_id, SB_BUILD_ID_MAX);
    sb_hex_encode(self.identity.build_id, self.identity.build_id_size, self.id);
    const int home = self.link[0] == '/' ? 0 : (int)(sb_base_name(debug_path) - debug_path);
    try_path(&self, "%.*s%s", home, debug_path, self.link);
    /* The package may have been unpacked somewhere else. */
    const char *within = strstr(self.link, ".dwz/");
    for (sb_slice rest = sb_slice_of(options->debug_directories); within && rest.length > 0;) {
        const sb_slice root = sb_slice_split(&rest, ':');
        try_path(&self, "%.*s/%s", (int)root.length, root.start, within);
    }
    search_directories(&self);
    fetch(&self, self.link);
    if (!is_found(&self))
        sb_log(SB_LOG_INFO, "%s lacks the file that it shares with others; sought %s", debug_path,
               self.places);
    return is_found(&self);
}
