/* usage: reader describe|lines|list|mutate IMAGE [OFFSET]...
 * Runs the Mach-O readers of either CPU on a mapped image. */
#include "../../seeded.h"
#include "base/text.h"
#include "loader.h"
#include "object/macho/pages.h"
#include "object/tables.h"
#include "symbol/macho/macho_symbols.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_row(const sb_unwind_tables *tables, uintptr_t address) {
    sb_eh_entry entry;
    sb_cfi_row row;
    if (!sb_tables_describe(tables, address, true, &entry, &row)) return;
    printf("r%d+%d", row.frame_register, row.frame_offset);
    for (int i = 0; i < SB_REG_COUNT; i++)
        if (row.how[i] != SB_CFI_SAME) printf(",r%d@%d", i, row.operand[i]);
}

static sb_batch batch_of(const sb_module *module, char **offsets, size_t count,
                         sb_profile *dictionary) {
    const sb_batch batch = {calloc(count, sizeof(sb_query)), count, dictionary};
    CHECK(batch.queries != NULL);
    sb_profile_init(dictionary);
    for (size_t i = 0; i < count; i++)
        batch.queries[i].address =
            module->image.start - module->image.bias + strtoul(offsets[i], NULL, 16);
    return batch;
}

/* Prints the build id, and then for each offset "name|function's offset|encoding|row". */
static void describe(const sb_module *module, sb_batch *batch) {
    char id[2 * SB_BUILD_ID_MAX + 1];
    sb_hex_encode(module->image.build_id, module->image.build_id_size, id);
    puts(id);
    sb_lookup(module, &(sb_lookup_options){0}, batch);
    const uint64_t origin = module->image.start - module->image.bias;
    for (const sb_query *at = batch->queries; at < batch->queries + batch->count; at++) {
        const uintptr_t address = at->address + module->image.bias;
        sb_compact_entry entry;
        printf("%s|%" PRIx64 "|%08x|", sb_profile_string(batch->dictionary, at->symbol),
               at->function_start ? at->function_start - origin : 0,
               sb_compact_find(&module->tables, address, &entry) ? entry.encoding : 0);
        print_row(&module->tables, address);
        putchar('\n');
    }
}

/* Prints for each offset its frames, innermost first, each as "name file:line;". */
static void print_lines(const sb_module *module, sb_batch *batch) {
    static const _Atomic int64_t never = SB_NEVER;
    const sb_lookup_options options = {true, 64 * SB_MIB, getenv("DEBUG_DIRS"),
                                       .lines_until = &never};
    sb_lookup(module, &options, batch);
    for (const sb_query *at = batch->queries; at < batch->queries + batch->count; at++) {
        for (const sb_source_frame *frame = at->frames + at->frame_count; frame-- > at->frames;)
            printf("%s %s:%u;", sb_profile_string(batch->dictionary, frame->name),
                   sb_profile_string(batch->dictionary, frame->file), frame->line);
        putchar('\n');
    }
}

static void count_image(void *count, const sb_image *image) {
    CHECK(image->is_program == (*(size_t *)count == 0));
    ++*(size_t *)count;
}

/* `offset` is in a function that has a name. */
static void list(const char *path, uintptr_t offset) {
    const uintptr_t dyld = (uintptr_t)loader_open(path, AS_DYLD)->bytes;
    const uintptr_t cached = (uintptr_t)loader_open(path, IN_SHARED_CACHE)->bytes;
    mapped_image *plugins[] = {loader_open(path, AS_BUILT), NULL, NULL};
    const uintptr_t program = (uintptr_t)loader_open(path, AS_PROGRAM)->bytes;
    size_t count = 0;
    loader_races_with = path;
    sb_images_visit_permanent(count_image, &count);
    plugins[2] = loader_raced;
    CHECK(count == 3 && sb_modules_init() && sb_modules_program()->image.start == program);
    CHECK(strcmp(sb_modules_find_permanent(dyld + offset)->image.path, "/usr/lib/dyld") == 0);
    CHECK(strcmp(sb_modules_find_permanent(cached + offset)->image.path, path) == 0);

    const uint64_t generation = sb_images_generation();
    plugins[1] = loader_open(path, AS_BUILT);
    CHECK(sb_images_generation() != generation);
    for (size_t i = 0; i < SB_COUNT_OF(plugins); i++) {
        const uintptr_t address = (uintptr_t)plugins[i]->bytes + offset;
        const sb_module *module = sb_modules_discover(address, true);
        CHECK(module && !sb_modules_find_permanent(address));
        CHECK(strcmp(loader_name(module, address), "?") != 0);
        /* Another library in its place. */
        *(uint8_t *)module->image.witnesses[0].address ^= 1;
        CHECK(!sb_modules_find_loaded(address) && strcmp(loader_name(module, address), "?") == 0);
        loader_close(plugins[i]);
        CHECK(!sb_modules_discover(address, true) &&
              strcmp(loader_name(module, address), "?") == 0);
        sb_eh_entry entry;
        sb_cfi_row row;
        CHECK(sb_tables_describe(&module->tables, address, true, &entry, &row));
    }
}

static size_t draw(size_t limit) {
    static uint64_t state;
    if (!state) state = seed_random();
    return random_below(&state, limit);
}

static void damage(uint8_t *bytes, size_t size) {
    static const uint8_t extremes[] = {0, 1, 0x7F, 0x80, 0xFF};
    for (size_t left = size ? 1 + draw(6) : 0; left > 0; left--) {
        /* Most tables begin with what describes the rest. */
        const size_t at = draw(draw(4) ? size : SB_MIN(size, 64));
        bytes[at] = draw(2) ? extremes[draw(5)] : (uint8_t)draw(256);
    }
}

/* Of exactly that size, so that ASan sees any read beyond it. */
static uint8_t *copy_of(uintptr_t start, size_t size) {
    uint8_t *copy = malloc(size);
    CHECK(copy != NULL);
    return memcpy(copy, (const void *)start, size);
}

static size_t read_damaged_tables(const sb_module *module, const sb_batch *batch) {
    sb_unwind_tables tables = module->image.tables;
    const size_t size = tables.end - tables.start;
    uint8_t *copy = copy_of(tables.start, size);
    tables.shift = (uintptr_t)copy - tables.start;
    damage(copy, size);
    if (draw(2)) damage(copy + (tables.native - tables.start), tables.native_size);
    size_t found = 0;
    for (size_t i = 0; i < 16; i++) {
        const uintptr_t address = batch->queries[draw(batch->count)].address + module->image.bias;
        sb_eh_entry entry;
        sb_cfi_row row;
        found += sb_tables_describe(&tables, address, i % 2, &entry, &row);
        sb_tables_function_start(&tables, address);
    }
    free(copy);
    return found;
}

static size_t read_damaged_commands(uintptr_t header, sb_batch *batch) {
    size_t size = sb_macho_size((const void *)header);
    if (draw(8) == 0) size = 1 + draw(size);
    uint8_t *copy = copy_of(header, size);
    damage(copy, size);
    sb_macho macho;
    const bool parsed = sb_macho_parse(copy, size, header, &macho);
    if (parsed) sb_macho_name(&macho, batch);
    free(copy);
    return parsed;
}

static void mutate(const sb_module *module, sb_batch *batch) {
    enum { ROUNDS = 3000 };
    const uintptr_t header = module->image.start;
    sb_macho sound;
    CHECK(
        sb_macho_parse((const void *)header, sb_macho_size((const void *)header), header, &sound));
    const sb_macho_range parts[] = {sound.symbols, sound.strings, sound.indirect_symbols,
                                    sound.function_starts, sound.code[0].range};
    size_t parsed = 0;
    size_t found = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        const sb_macho_range part = parts[round % SB_COUNT_OF(parts)];
        uint8_t *saved = copy_of(part.start ? part.start : header, part.size + 1);
        if (part.start) damage((uint8_t *)part.start, part.size);
        parsed += read_damaged_commands(header, batch);
        found += read_damaged_tables(module, batch);
        if (part.start) memcpy((void *)part.start, saved, part.size);
        free(saved);
    }
    /* The damage must be enough to matter, and little enough to get past the first checks. */
    CHECK(parsed > ROUNDS / 10 && parsed < ROUNDS && found > ROUNDS && found < 16 * (size_t)ROUNDS);
}

int main(int argc, char **argv) {
    CHECK(argc > 3);
    if (strcmp(argv[1], "list") == 0) {
        list(argv[2], strtoul(argv[3], NULL, 16));
        return 0;
    }
    loader_open(argv[2], AS_PROGRAM);
    CHECK(sb_modules_init());
    const sb_module *module = sb_modules_program();
    sb_profile dictionary;
    sb_batch batch = batch_of(module, argv + 3, (size_t)argc - 3, &dictionary);
    (strcmp(argv[1], "mutate") == 0  ? mutate
     : strcmp(argv[1], "lines") == 0 ? print_lines
                                     : describe)(module, &batch);
    free(batch.queries);
    sb_profile_free(&dictionary);
    return 0;
}
