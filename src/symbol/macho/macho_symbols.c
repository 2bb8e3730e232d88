#include "symbol/macho/macho_symbols.h"

#include "base/alloc.h"
#include "base/text.h"
#include "object/dwarf_reader.h"
#include "os/memory.h"

#include <string.h>

#define LONGEST_NAME (4 * SB_KIB)
#define LARGEST_FUNCTION_LIST (32 * SB_MIB)
#define SYMBOLS_PER_READ 512

enum { DEBUG_KINDS = 0xE0, KIND = 0x0E, IN_SECTION = 0x0E, EXTERNAL = 0x01 };

typedef struct symbol {
    uint32_t name;
    uint8_t type, section;
    uint16_t description;
    uint64_t address;
} symbol;

/* `address` is as the file numbers it, like all those below. */
static const sb_macho_code *code_holding(const sb_macho *macho, uint64_t address) {
    for (size_t i = 0; i < macho->code_count; i++)
        if (sb_macho_holds(macho->code[i].range, address + macho->slide)) return &macho->code[i];
    return NULL;
}

static bool share_section(const sb_macho *macho, uint64_t first, uint64_t second) {
    const sb_macho_code *code = code_holding(macho, first);
    return code && code == code_holding(macho, second);
}

/* Returns how many bytes it read. */
static size_t read_table(sb_macho_range table, uint64_t offset, void *out, size_t size) {
    if (offset >= table.size) return 0;
    return sb_memory_copy(out, table.start + offset, SB_MIN(size, table.size - offset));
}

static void read_name(const sb_macho *macho, const symbol *found, char *out, size_t capacity) {
    out[read_table(macho->strings, found->name, out, capacity - 1)] = '\0';
}

static uint32_t add_name(const sb_macho *macho, const symbol *found, const char *suffix,
                         sb_profile *dictionary) {
    char linked[LONGEST_NAME];
    char name[LONGEST_NAME];
    read_name(macho, found, linked, sizeof linked);
    /* The shared cache has that in place of the names that were taken out of it. */
    if (found->name == 0 || !linked[0] || strcmp(linked, "<redacted>") == 0) return 0;
    /* Compilers put an underscore before every name. */
    sb_format(name, sizeof name, "%s%s", linked + (linked[0] == '_'), suffix);
    return sb_profile_add_string(dictionary, sb_slice_of(name));
}

/* The list holds the distance from each function to the next, and ends with a zero. False if there
 * is no list. */
static bool find_function_starts(const sb_macho *macho, sb_batch *batch) {
    const size_t size = SB_MIN(macho->function_starts.size, LARGEST_FUNCTION_LIST);
    uint8_t *list = size > 0 ? sb_alloc(1, size) : NULL;
    if (size > 0 && !list) batch->dictionary->failed = true;
    if (!list) return false;
    sb_reader distances = {list, list + read_table(macho->function_starts, 0, list, size), 0,
                           false};
    uint64_t start = macho->text.start - macho->slide;
    uint64_t distance = sb_read_uleb(&distances);
    const bool has_any = distance != 0;
    for (sb_query *query = batch->queries; query < batch->queries + batch->count; query++) {
        for (; distance != 0 && start + distance <= query->address;
             distance = sb_read_uleb(&distances))
            start += distance;
        if (share_section(macho, start, query->address)) query->function_start = start;
    }
    sb_free(list);
    return has_any;
}

/* Of several names for one function the lowest ranks best, and an assembler's label worst. */
static size_t rank(const sb_macho *macho, const symbol *candidate) {
    char name[128];
    read_name(macho, candidate, name, sizeof name);
    const size_t underscores = name[0] == '_' ? strspn(name, "_") : sizeof name;
    return (underscores * 2 + !(candidate->type & EXTERNAL)) * sizeof name + strlen(name);
}

static bool is_function(const sb_macho *macho, const symbol *candidate) {
    return (candidate->type & (DEBUG_KINDS | KIND)) == IN_SECTION && candidate->name != 0 &&
           code_holding(macho, candidate->address);
}

static void consider(const sb_macho *macho, const symbol *candidate, symbol *best) {
    if (best->name == 0 || candidate->address > best->address ||
        (candidate->address == best->address && rank(macho, candidate) < rank(macho, best)))
        *best = *candidate;
}

/* Gives each query the last symbol that lies between it and the query before. Returns whether any
 * function is local, which none is in a stripped image. */
static bool find_nearest(const sb_macho *macho, const sb_batch *batch, symbol *nearest) {
    symbol some[SYMBOLS_PER_READ];
    bool has_locals = false;
    for (size_t offset = 0, size = sizeof some; size == sizeof some; offset += size) {
        size = read_table(macho->symbols, offset, some, sizeof some);
        for (const symbol *at = some; at < some + size / sizeof *some; at++) {
            if (!is_function(macho, at)) continue;
            has_locals = has_locals || !(at->type & EXTERNAL);
            const size_t index = (size_t)(sb_batch_seek(batch, at->address) - batch->queries);
            if (index < batch->count) consider(macho, at, &nearest[index]);
        }
    }
    return has_locals;
}

/* Symbols have no size. One reaches to the start of the next function or, where those are not
 * listed, to the next symbol, provided that none has been stripped. */
static void name_functions(const sb_macho *macho, sb_batch *batch) {
    const bool has_starts = find_function_starts(macho, batch);
    symbol *nearest = sb_alloc(batch->count, sizeof *nearest);
    if (!nearest) {
        batch->dictionary->failed = true;
        return;
    }
    const bool has_locals = find_nearest(macho, batch, nearest);
    for (size_t i = 0; i < batch->count; i++) {
        sb_query *query = &batch->queries[i];
        if (i > 0 && nearest[i].name == 0) nearest[i] = nearest[i - 1];
        const bool reaches = has_starts ? nearest[i].address >= query->function_start : has_locals;
        if (reaches && share_section(macho, nearest[i].address, query->address))
            query->symbol = add_name(macho, &nearest[i], "", batch->dictionary);
    }
    sb_free(nearest);
}

static void name_stub(const sb_macho *macho, const sb_macho_code *stubs, sb_query *query,
                      sb_profile *dictionary) {
    const uint64_t offset = query->address + macho->slide - stubs->range.start;
    const uint64_t place = stubs->first_stub + offset / stubs->stub_size;
    uint32_t index = 0;
    symbol target;
    query->function_start = query->address - offset % stubs->stub_size;
    if (read_table(macho->indirect_symbols, place * sizeof index, &index, sizeof index) ==
            sizeof index &&
        read_table(macho->symbols, index * sizeof target, &target, sizeof target) == sizeof target)
        query->symbol = add_name(macho, &target, "@plt", dictionary);
}

void sb_macho_name(const sb_macho *macho, sb_batch *batch) {
    if (batch->count == 0) return;
    name_functions(macho, batch);
    for (sb_query *query = batch->queries; query < batch->queries + batch->count; query++) {
        const sb_macho_code *code = code_holding(macho, query->address);
        if (code && code->stub_size > 0) name_stub(macho, code, query, batch->dictionary);
    }
}
