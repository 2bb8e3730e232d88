#include "symbol/elf/search.h"

#include "arch/arch.h"
#include "base/alloc.h"
#include "code/module_file.h"
#include "symbol/elf/debug_file.h"

#include <string.h>

#define CHUNK (64 * SB_KIB)

/* Names may share their endings, so one that begins anywhere from `first` to `last` has the word.
 */
typedef struct hit {
    uint64_t first, last;
    size_t word;
} hit;

typedef struct search {
    sb_buffer hits;
    uintptr_t bias;
    sb_function_finder *report;
} search;

static void search_names(search *self, const char *chunk, size_t size, uint64_t offset,
                         const char *const *words) {
    for (const char *name = chunk; name < chunk + size; name += strlen(name) + 1) {
        for (size_t word = 0; words[word]; word++) {
            const char *found = strstr(name, words[word]);
            if (!found) continue;
            sb_buffer_append(
                &self->hits,
                &(hit){offset + (uint64_t)(name - chunk), offset + (uint64_t)(found - chunk), word},
                sizeof(hit));
            break;
        }
    }
}

static void search_strings(search *self, const sb_elf *elf, const sb_elf_section *strings,
                           const char *const *words) {
    char *chunk = sb_alloc(1, CHUNK + 1);
    uint64_t offset = 0;
    for (size_t size; chunk && (size = sb_elf_read(elf, strings, offset, chunk, CHUNK)) > 0;
         offset += size) {
        size_t whole = size;
        while (whole > 0 && chunk[whole - 1]) whole--;
        search_names(self, chunk, whole, offset, words);
        if (whole > 0) size = whole;
    }
    sb_free(chunk);
}

static void consider(void *context, const void *entry) {
    const search *self = context;
    const ElfW(Sym) *symbol = entry;
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF) return;
    for (size_t i = 0; i < SB_ITEM_COUNT(&self->hits, hit); i++) {
        const hit *at = &SB_ITEMS(&self->hits, hit)[i];
        if (symbol->st_name >= at->first && symbol->st_name <= at->last)
            self->report(self->bias + sb_code_address((uintptr_t)symbol->st_value),
                         (size_t)symbol->st_size, at->word);
    }
}

bool sb_elf_search_functions(const sb_module *module, const char *debug_directories,
                             const char *const *words, sb_function_finder *report) {
    sb_debug_file binary = {0};
    sb_debug_file debug = {0};
    sb_debug_file_open(module, sb_module_best_path(module), &binary);
    if (module->image.build_id_size > 0 && !sb_elf_has_build_id(&binary.elf, &module->image))
        sb_debug_file_close(&binary);
    if (!sb_elf_section_of_type(&binary.elf, SHT_SYMTAB))
        sb_debug_file_find(module, &binary.elf,
                           &(sb_lookup_options){.debug_directories = debug_directories}, &debug);
    const sb_elf *elf = sb_elf_section_of_type(&debug.elf, SHT_SYMTAB) ? &debug.elf : &binary.elf;
    const sb_elf_section *whole = sb_elf_section_of_type(elf, SHT_SYMTAB);
    const sb_elf_section *table = whole ? whole : sb_elf_section_of_type(elf, SHT_DYNSYM);
    const sb_elf_section *strings = table ? sb_elf_section_at(elf, table->sh_link) : NULL;
    search self = {.bias = module->image.bias, .report = report};
    if (strings) search_strings(&self, elf, strings, words);
    if (self.hits.size > 0) sb_elf_for_each(elf, table, sizeof(ElfW(Sym)), consider, &self);
    sb_buffer_free(&self.hits);
    sb_debug_file_close(&debug);
    sb_debug_file_close(&binary);
    return whole != NULL;
}
