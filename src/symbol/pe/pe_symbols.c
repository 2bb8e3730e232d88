#include "symbol/pe/pe_symbols.h"

#include "base/alloc.h"
#include "base/sort.h"
#include "base/text.h"

#include <string.h>

#define CHUNK 512
#define LONGEST_NAME (4 * SB_KIB)
#define LONGEST_PROOF 256
#define SYMBOL_SIZE 18

/* Neither table gives sizes, so each query wants the nearest name at or below its function. */
typedef struct match {
    uint64_t key;
    sb_query *query;
    uint64_t start; /* 0: none yet */
    uint32_t index;
    int rank; /* decides between names at one address */
} match;

typedef struct search {
    match *matches; /* sorted by key */
    size_t count;
} search;

static int by_key(const void *left, const void *right) {
    const uint64_t a = ((const match *)left)->key;
    const uint64_t b = ((const match *)right)->key;
    return (a > b) - (a < b);
}

static bool begin(search *self, sb_batch *batch) {
    *self = (search){sb_alloc(batch->count, sizeof *self->matches), 0};
    if (!self->matches) {
        batch->dictionary->failed = true;
        return false;
    }
    for (sb_query *query = batch->queries; query < batch->queries + batch->count; query++)
        if (!query->symbol)
            self->matches[self->count++] =
                (match){.key = query->function_start ? query->function_start : query->address,
                        .query = query};
    sb_sort(self->matches, self->count, sizeof *self->matches, by_key);
    return true;
}

/* Goes to the first match above it; settle passes it on to the others. */
static void offer(search *self, uint64_t start, uint32_t index, int rank) {
    size_t low = 0;
    for (size_t high = self->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (self->matches[middle].key < start)
            low = middle + 1;
        else
            high = middle;
    }
    match *found = self->matches + low;
    if (low < self->count && (start == found->start ? rank > found->rank : start > found->start))
        *found = (match){found->key, found->query, start, index, rank};
}

static void settle(search *self) {
    for (size_t i = 1; i < self->count; i++) {
        if (self->matches[i].start) continue;
        self->matches[i].start = self->matches[i - 1].start;
        self->matches[i].index = self->matches[i - 1].index;
    }
}

/* Errs towards yes: it does not know where x86 instructions begin. */
static bool may_end_function(const sb_pe *pe, const uint8_t *code, size_t at) {
    if (pe->header.machine == SB_PE_ARM64) /* a trap; b; br or ret */
        return at % 4 == 3 && (code[at] == 0 || code[at] >> 2 == 5 || code[at] == 0xD6 ||
                               (code[at] == 0xD4 && code[at - 1] >= 0x20));
    if (at > 0 && code[at - 1] == 0xFF && (code[at] >> 3 & 7) == 4) return true; /* jmp */
    if (at > 0 && code[at - 1] == 0x0F && code[at] == 0x0B) return true;         /* ud2 */
    return code[at] != 0 && strchr("\xC2\xC3\xCC\xE9\xEB", code[at]); /* ret, int3, jmp */
}

bool sb_pe_name_covers(const sb_pe *pe, uint64_t start, const sb_query *query) {
    if (query->function_start) return start == query->function_start;
    /* No table bounds a leaf, so its code has to run straight from the name to the address. */
    uint8_t code[LONGEST_PROOF];
    const uint64_t size = query->address - start;
    if (size > sizeof code || !sb_pe_read(pe, start, code, (size_t)size)) return false;
    for (size_t at = 0; at < size; at++)
        if (may_end_function(pe, code, at)) return false;
    return true;
}

/* The number of symbols that are in the file, whatever its header says. */
static uint32_t symbol_count(const sb_pe *pe) {
    const uint64_t size = pe->file == SB_NO_FILE ? 0 : sb_file_size(pe->file);
    const uint32_t offset = pe->header.symbols_offset;
    if (offset == 0 || offset > size) return 0;
    return (uint32_t)SB_MIN(pe->header.symbol_count, (size - offset) / SYMBOL_SIZE);
}

static uint64_t symbol_offset(const sb_pe *pe, uint32_t index) {
    return pe->header.symbols_offset + (uint64_t)index * SYMBOL_SIZE;
}

/* Assembly leaves its functions without a type. A section's name marks where one object file's code
 * begins, which at least ends the function before it. */
static void offer_symbol(const sb_pe *pe, const uint8_t *symbol, uint32_t index, search *self) {
    enum { FUNCTION = 0x20, EXTERNAL = 2 };
    struct {
        uint32_t value;
        uint16_t section, type;
    } fields;
    memcpy(&fields, symbol + 8, sizeof fields);
    if (fields.section == 0 || fields.section > pe->header.section_count) return;
    const sb_pe_section *section = &pe->sections[fields.section - 1];
    const int rank =
        4 * (fields.type == FUNCTION) + 2 * (symbol[16] == EXTERNAL) + (*symbol != '.');
    if (sb_pe_is_code(section)) offer(self, (uint64_t)section->address + fields.value, index, rank);
}

static void offer_symbols(const sb_pe *pe, search *self) {
    uint8_t chunk[CHUNK][SYMBOL_SIZE];
    const uint32_t total = symbol_count(pe);
    for (uint32_t first = 0, at = 0; first < total; first += at) {
        const uint32_t count = SB_MIN(total - first, CHUNK);
        if (!sb_file_read_at(pe->file, symbol_offset(pe, first), chunk, count * sizeof *chunk))
            return;
        /* The last byte counts the records that continue this one. */
        for (at = 0; at < count; at += 1U + chunk[at][SYMBOL_SIZE - 1])
            offer_symbol(pe, chunk[at], first + at, self);
    }
}

/* A short name is in the symbol itself, and a long one in the strings that follow the table. */
static sb_slice symbol_name(const sb_pe *pe, uint32_t index, char out[LONGEST_NAME]) {
    uint32_t words[2] = {0};
    memset(out, 0, LONGEST_NAME);
    sb_file_read_at(pe->file, symbol_offset(pe, index), words, sizeof words);
    memcpy(out, words, sizeof words);
    const uint64_t offset = symbol_offset(pe, pe->header.symbol_count) + words[1];
    const uint64_t size = sb_file_size(pe->file);
    if (words[0] == 0 && offset < size)
        sb_file_read_at(pe->file, offset, out, (size_t)SB_MIN(size - offset, LONGEST_NAME - 1));
    sb_slice name = sb_slice_of(out[0] == '.' ? "" : out);
    /* There a C name is written _name, or with the size of its arguments, _name@8. */
    if (pe->header.machine == SB_PE_X86 && sb_slice_skip(&name, "_"))
        return sb_slice_split(&name, '@');
    return name;
}

void sb_pe_name_by_symbols(const sb_pe *pe, sb_batch *batch) {
    search self;
    if (symbol_count(pe) == 0 || !begin(&self, batch)) return;
    if (self.count > 0) offer_symbols(pe, &self);
    settle(&self);
    for (const match *found = self.matches; found < self.matches + self.count; found++) {
        char name[LONGEST_NAME];
        /* This table has every function, so a leaf ends where the next name begins. */
        const bool covers = found->query->function_start ? found->start == found->key
                                                         : sb_pe_section_at(pe, found->start) ==
                                                               sb_pe_section_at(pe, found->key);
        if (found->start && covers)
            found->query->symbol =
                sb_profile_add_string(batch->dictionary, symbol_name(pe, found->index, name));
    }
    sb_free(self.matches);
}

typedef struct export_table {
    uint32_t unused[5];
    uint32_t function_count, name_count;
    uint32_t functions, names, name_indexes;
} export_table;

/* Ordinals have 16 bits. */
#define MAX_EXPORTS 0x10000U

/* Exports that have only a number are offered too, since they end the function before them. */
static void offer_exports(const sb_pe *pe, const export_table *table, search *self) {
    uint32_t chunk[CHUNK];
    const uint32_t total = SB_MIN(table->function_count, MAX_EXPORTS);
    for (uint32_t first = 0; first < total; first += CHUNK) {
        const uint32_t count = SB_MIN(total - first, CHUNK);
        if (!sb_pe_read(pe, table->functions + (uint64_t)first * sizeof *chunk, chunk,
                        count * sizeof *chunk))
            return;
        for (uint32_t at = 0; at < count; at++) offer(self, chunk[at], first + at, 0);
    }
}

static uint32_t export_name(const sb_pe *pe, const export_table *table, const uint16_t *indexes,
                            uint32_t wanted, sb_profile *dictionary) {
    for (uint64_t i = 0; i < table->name_count; i++) {
        char name[LONGEST_NAME];
        uint32_t address = 0;
        if (indexes[i] != wanted) continue;
        const bool is_read =
            sb_pe_read(pe, table->names + i * sizeof address, &address, sizeof address) &&
            sb_pe_read_text(pe, address, name, sizeof name);
        return is_read ? sb_profile_add_string(dictionary, sb_slice_of(name)) : 0;
    }
    return 0;
}

void sb_pe_name_by_exports(const sb_pe *pe, sb_batch *batch) {
    export_table table;
    search self;
    if (!sb_pe_read(pe, pe->tables[SB_PE_EXPORTS].address, &table, sizeof table) ||
        table.name_count == 0 || table.name_count > MAX_EXPORTS || !begin(&self, batch))
        return;
    const size_t size = table.name_count * sizeof(uint16_t);
    uint16_t *indexes = sb_alloc(1, size);
    if (!indexes) batch->dictionary->failed = true;
    if (indexes && self.count > 0 && sb_pe_read(pe, table.name_indexes, indexes, size)) {
        offer_exports(pe, &table, &self);
        settle(&self);
        for (const match *found = self.matches; found < self.matches + self.count; found++)
            if (found->start && sb_pe_name_covers(pe, found->start, found->query))
                found->query->symbol =
                    export_name(pe, &table, indexes, found->index, batch->dictionary);
    }
    sb_free(indexes);
    sb_free(self.matches);
}
