#include "unwind/text.h"

#include <string.h>

/* Of generated code only the page that is in use is sure to stay. Copies can be made of more. */
#define GENERATED_BEHIND (4 * SB_PROBE_SPAN)
#define GENERATED_AHEAD (8 * SB_PROBE_SPAN)

sb_code sb_code_around(const sb_cursor *cursor, const sb_module *module, uintptr_t address) {
    const bool may_be_gone = cursor->stack.kind == SB_STACK_COPY && (!module || module->tag != 0);
    if (may_be_gone && !cursor->code_copies) return (sb_code){0};
    const uintptr_t page = address & ~(SB_PROBE_SPAN - 1);
    sb_code code = {.low = page, .high = page + SB_PROBE_SPAN};
    if (may_be_gone)
        code = (sb_code){page - SB_MIN(page, GENERATED_BEHIND), page + GENERATED_AHEAD,
                         .copies = cursor->code_copies};
    for (size_t i = 0; module && i < module->image.segment_count; i++) {
        const sb_segment *segment = &module->image.segments[i];
        if (address < segment->start || address >= segment->end) continue;
        code.low = segment->start;
        code.high = segment->end;
    }
    return code;
}

static const uint8_t *copy_of(sb_code_copies *copies, uintptr_t page) {
    for (size_t i = 0; i < SB_MIN(copies->fetched, SB_COPIED_PAGES); i++)
        if (copies->addresses[i] == page) return copies->is_readable[i] ? copies->bytes[i] : NULL;
    if (!copies->wanted && copies->fetches_left > 0) copies->wanted = page;
    return NULL;
}

static const uint8_t *find(sb_code *code, uintptr_t address) {
    const uintptr_t page = address & ~(SB_PROBE_SPAN - 1);
    const size_t slot = page / SB_PROBE_SPAN % 2;
    if (address < code->low || address >= code->high || page == 0) return NULL;
    if (code->pages[slot] != page) {
        const uint8_t *bytes = code->copies                     ? copy_of(code->copies, page)
                               : sb_memory_is_readable(address) ? (const uint8_t *)page
                                                                : NULL;
        if (!bytes) return NULL;
        code->pages[slot] = page;
        code->bytes[slot] = bytes;
    }
    return code->bytes[slot] + (address - page);
}

SB_READS_RAW_MEMORY void sb_code_read(sb_code *code, uintptr_t address, uint8_t *out, size_t size) {
    const volatile uint8_t *next = NULL;
    for (size_t i = 0; i < size; i++, address++) {
        if (i == 0 || address % SB_PROBE_SPAN == 0 || address == code->low || address == code->high)
            next = find(code, address);
        out[i] = next ? *next++ : 0;
    }
}

bool sb_code_peek(sb_code *code, uintptr_t address, uint8_t *out, size_t size) {
    const uint8_t *bytes = find(code, address);
    if (!bytes) return false;
    const size_t on_page = SB_MIN(size, SB_PROBE_SPAN - address % SB_PROBE_SPAN);
    size_t done = 0;
    for (uintptr_t word = 0; done + sizeof word <= on_page; done += sizeof word) {
        word = sb_load_word((uintptr_t)bytes + done);
        memcpy(out + done, &word, sizeof word);
    }
    if (done < size) sb_code_read(code, address + done, out + done, size - done);
    return true;
}

void sb_code_fetch(sb_code_copies *copies) {
    const size_t slot = copies->fetched++ % SB_COPIED_PAGES;
    copies->addresses[slot] = copies->wanted;
    copies->is_readable[slot] =
        sb_memory_copy_code(copies->bytes[slot], copies->wanted, SB_PROBE_SPAN) == SB_PROBE_SPAN;
    copies->wanted = 0;
    copies->fetches_left--;
}
