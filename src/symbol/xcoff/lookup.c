/* Names addresses by the traceback table that follows each function, in the module's memory. It
 * begins with a zero, which is no instruction. */
#include "symbol/lookup.h"

#include "base/text.h"
#include "object/dwarf_reader.h"
#include "os/memory.h"

#define LARGEST_FUNCTION SB_MIB
#define LARGEST_TABLE (4 * SB_KIB)
#define WORD 4

/* Of the table's third and fourth bytes. */
enum { HAS_LENGTH = 0x20, HAS_ANCHORS = 0x08 };
enum { HANDLES_INTERRUPTS = 0x80, HAS_NAME = 0x40 };

typedef struct function {
    uintptr_t start, table; /* the start is 0 if the table does not say */
    uint32_t name;
} function;

static uintptr_t find_table(uintptr_t from, uintptr_t end) {
    uint32_t words[SB_KIB];
    for (size_t size = sizeof words; from < end && size > 0; from += size) {
        size = sb_memory_copy(words, from, SB_MIN(sizeof words, end - from));
        for (size_t i = 0; i < size / WORD; i++)
            if (words[i] == 0) return from + i * WORD;
    }
    return 0;
}

/* Eight bytes of flags say which fields follow. */
static function read_table(uintptr_t table, uintptr_t end, sb_profile *dictionary) {
    uint8_t bytes[LARGEST_TABLE] = {0};
    const uintptr_t from = table + WORD;
    const size_t size =
        from < end ? sb_memory_copy(bytes, from, SB_MIN(sizeof bytes, end - from)) : 0;
    sb_reader fields = {.at = bytes, .end = bytes + size};
    function found = {.table = table};
    sb_read_block(&fields, 8);
    if (bytes[0] != 0 || !(bytes[2] & HAS_LENGTH)) return found;
    if (bytes[6] != 0 || bytes[7] >> 1 != 0) sb_read_block(&fields, WORD); /* parameters' types */
    const uint64_t length = sb_read_unsigned(&fields, WORD);
    if (bytes[3] & HANDLES_INTERRUPTS) sb_read_block(&fields, WORD);
    if (bytes[2] & HAS_ANCHORS) sb_read_block(&fields, WORD * sb_read_unsigned(&fields, WORD));
    const sb_reader name =
        sb_read_block(&fields, bytes[3] & HAS_NAME ? sb_read_unsigned(&fields, 2) : 0);
    if (fields.failed || length > table) return found;
    found.start = table - length;
    if (sb_reader_left(&name) > 0)
        found.name = sb_profile_add_string(
            dictionary, (sb_slice){(const char *)name.at, sb_reader_left(&name)});
    return found;
}

void sb_lookup(const sb_module *module, const sb_lookup_options *options, sb_batch *batch) {
    (void)options;
    const sb_image *image = &module->image;
    function last = {0};
    for (sb_query *query = batch->queries; query < batch->queries + batch->count; query++) {
        const uintptr_t address = (image->bias + query->address) & ~(uintptr_t)(WORD - 1);
        if (address >= last.table) {
            const uintptr_t table =
                find_table(address, SB_MIN(image->end, address + LARGEST_FUNCTION));
            last = table ? read_table(table, image->end, batch->dictionary) : (function){0};
        }
        if (!last.start || address < last.start) continue;
        query->function_start = last.start - image->bias;
        query->symbol = last.name;
    }
    if (sb_memory_holds(image->witnesses[0].address, image->witnesses[0].value)) return;
    /* What was read belongs to the module that has taken its place. */
    for (size_t i = 0; i < batch->count; i++)
        batch->queries[i] = (sb_query){.address = batch->queries[i].address};
}

/* There are no build ids, and a module is often only a part of its file. */
const sb_build_id_kind sb_lookup_build_id_kind = SB_GNU_BUILD_ID;

void sb_lookup_hash(const sb_module *module, char out[SB_FILE_HASH_SIZE]) {
    (void)module;
    out[0] = '\0';
}

void sb_lookup_prepare(void) {}

sb_frame_table *sb_lookup_tables(const sb_module *module, const sb_lookup_options *options) {
    (void)module, (void)options;
    return NULL;
}
