/* Damages PE files in seeded ways and runs every reader over them, under sanitizers. The file and
 * the loaded image are blocks of exactly their size. Usage: mutate ROUNDS FILE...
 * With "rows" for ROUNDS it damages nothing, and prints the row for each offset on its input. */
#include "../../seeded.h"
#include "object/tables.h"
#include "os/memory.h"
#include "symbol/msvc_names.h"
#include "symbol/pe/pe_symbols.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define QUERIES 48
#define BASE ((uintptr_t)0x10000000)
#define LARGEST_IMAGE (4 * SB_MIB)

static sb_buffer file;
static sb_buffer image;
static unsigned long named, described, opened;

static uint32_t draw(size_t limit) {
    static uint64_t state;
    if (!state) state = seed_random();
    return random_below(&state, SB_MAX(limit, 1));
}

uint64_t sb_file_size(sb_file unused) {
    (void)unused;
    return file.size;
}

bool sb_file_read_at(sb_file unused, uint64_t offset, void *out, size_t size) {
    (void)unused;
    if (offset > file.size || size > file.size - offset) return false;
    memcpy(out, file.data + offset, size);
    return true;
}

size_t sb_memory_copy(void *out, uintptr_t address, size_t size) {
    if (address - BASE >= image.size) return 0;
    size = SB_MIN(size, image.size - (address - BASE));
    memcpy(out, image.data + (address - BASE), size);
    return size;
}

static void lay_out(const sb_pe *pe) {
    image.size = SB_MIN(pe->image_size, LARGEST_IMAGE);
    image.data = calloc(1, image.size + 1);
    memcpy(image.data, file.data, SB_MIN(SB_MIN(file.size, image.size), 1024));
    for (const sb_pe_section *at = pe->sections; at < pe->sections + pe->header.section_count; at++)
        if ((uint64_t)at->address + at->file_size <= image.size)
            sb_file_read_at(0, at->file_offset, image.data + at->address, at->file_size);
}

/* The caller frees the copy. */
static void *copy_tables(const sb_pe *pe, sb_unwind_tables *tables) {
    const sb_pe_table functions = pe->tables[SB_PE_FUNCTIONS];
    const size_t size = SB_MIN(functions.size, LARGEST_IMAGE);
    void *copy = size ? calloc(1, size) : NULL;
    *tables = (sb_unwind_tables){.start = BASE + functions.address, .base = BASE};
    tables->end =
        tables->start + (copy && sb_pe_read(pe, functions.address, copy, size) ? size : 0);
    tables->shift = (uintptr_t)copy - tables->start;
    return copy;
}

/* Each is the frame's register and offset, and then each saved register and its offset. */
static void print_rows(const sb_pe *pe) {
    sb_unwind_tables tables;
    void *copy = copy_tables(pe, &tables);
    lay_out(pe);
    for (char line[32]; fgets(line, sizeof line, stdin); putchar('\n')) {
        sb_eh_entry entry;
        sb_cfi_row row;
        if (!sb_tables_describe(&tables, BASE + strtoul(line, NULL, 10), true, &entry, &row))
            continue;
        printf("%d %d", row.frame_register, row.frame_offset);
        for (int i = 0; i < SB_REG_COUNT; i++)
            if (row.how[i] != SB_CFI_SAME) printf(" %d %d", i, row.operand[i]);
    }
    free(image.data);
    free(copy);
}

static void unwind(const sb_pe *pe, sb_batch *batch) {
    sb_unwind_tables tables;
    void *copy = copy_tables(pe, &tables);
    for (size_t i = 0; i < batch->count; i++) {
        sb_eh_entry entry;
        sb_cfi_row row;
        const uintptr_t address = BASE + batch->queries[i].address;
        const uintptr_t start = sb_tables_function_start(&tables, address);
        batch->queries[i].function_start = start ? start - BASE : 0;
        if (!sb_tables_describe(&tables, address, i % 2, &entry, &row)) continue;
        if (row.frame_register >= SB_REG_COUNT || entry.return_register >= SB_REG_COUNT) abort();
        described += start != 0;
    }
    free(copy);
}

static void read_all(const sb_pe *pe, uint32_t code_size) {
    sb_query queries[QUERIES] = {{0}};
    sb_profile dictionary;
    sb_batch batch = {queries, QUERIES, &dictionary};
    char text[64];
    sb_profile_init(&dictionary);
    const uint32_t step = code_size / QUERIES + 1;
    for (uint32_t i = 0; i < QUERIES; i++) queries[i].address = 0x1000 + i * step + draw(step);
    sb_pe_read_text(pe, sb_pe_identify(pe).pdb_path_address, text, sizeof text);
    unwind(pe, &batch);
    if (draw(2)) sb_pe_name_by_symbols(pe, &batch);
    sb_pe_name_by_exports(pe, &batch);
    for (size_t i = 0; i < QUERIES; i++) {
        sb_msvc_undecorate(sb_profile_string(&dictionary, queries[i].symbol), text, 1 + draw(63));
        named += queries[i].symbol != 0;
    }
    sb_profile_free(&dictionary);
}

/* Damage goes to the headers or to the start of a section, where the tables are. */
static void damage(const sb_pe *sound) {
    static const uint32_t extremes[] = {0, 1, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFE, 0xFFFFFFFF};
    const sb_pe_section *section = &sound->sections[draw(sound->header.section_count)];
    const size_t places[] = {draw(1024), section->file_offset + draw(SB_MIN(section->size, 512)),
                             section->file_offset + draw(section->size), draw(file.size)};
    const size_t at = places[draw(SB_COUNT_OF(places))];
    if (at + sizeof *extremes > file.size) return;
    if (draw(3))
        file.data[at] = (uint8_t)draw(256);
    else
        memcpy(file.data + (at & ~(size_t)3), &extremes[draw(SB_COUNT_OF(extremes))], 4);
}

static void mutate(const char *path, const char *how) {
    static uint8_t original[LARGEST_IMAGE];
    FILE *stream = fopen(path, "rb");
    if (!stream) abort();
    const size_t size = fread(original, 1, sizeof original, stream);
    fclose(stream);
    sb_pe sound;
    sb_pe pe;
    file = (sb_buffer){original, size, 0};
    if (!sb_pe_open_file(&sound, 0)) abort();
    if (strcmp(how, "rows") == 0) print_rows(&sound);
    for (long rounds = strtol(how, NULL, 10); rounds > 0; rounds--) {
        file.size = draw(16) ? size : 1 + draw(size);
        file.data = memcpy(malloc(file.size), original, file.size);
        for (size_t count = 1 + draw(12); count > 0; count--) damage(&sound);
        if (sb_pe_open_file(&pe, 0)) {
            opened++;
            lay_out(&pe);
            read_all(&pe, sound.sections[0].size);
            if (sb_pe_open_loaded(&pe, BASE)) read_all(&pe, sound.sections[0].size);
            free(image.data);
        }
        free(file.data);
    }
}

static void check_name(const char *symbol, const char *expected) {
    char name[64] = "";
    if (sb_msvc_undecorate(symbol, name, sizeof name) != (expected[0] != '\0') ||
        strcmp(name, expected) != 0)
        fprintf(stderr, "%s gave \"%s\"\n", symbol, name);
}

int main(int argc, char **argv) {
    check_name("?run@@YAXXZ", "run");
    check_name("??0Job@app@@QEAA@XZ", "app::Job::Job");
    check_name("??1Job@app@@QEAA@XZ", "app::Job::~Job");
    check_name("??RJob@@QEAAXXZ", "Job::operator()");
    check_name("??YJob@@QEAAXH@Z", "Job::operator+=");
    check_name("??2@YAPEAX_K@Z", "operator new");
    check_name("?app@Job@0@QEAAXXZ", "app::Job::app");
    check_name("?size@?$vector@H@std@@QEBA_KXZ", "");
    check_name("?run@Job", "");
    for (int i = 2; i < argc; i++) mutate(argv[i], argv[1]);
    printf("fact opened %lu\nfact named %lu\nfact described %lu\n", opened, named, described);
    return 0;
}
