/* The input is .eh_frame_hdr followed by .eh_frame, as the linker lays them out. */
#include "fuzz.h"
#include "object/frame_table.h"
#include "symbol/dwarf/line_table.h"
#include "unwind/cfi_step.h"

#include <string.h>

#define BASE ((uintptr_t)1 << 32)

static void step_at(const sb_unwind_tables *tables, uintptr_t address) {
    static uintptr_t words[64];
    sb_eh_entry entry;
    sb_cfi_row row;
    if (!sb_eh_find(tables, address, &entry) || !sb_cfi_row_at(&entry, address, &row)) return;
    sb_cfi_reduce(&entry, &row);
    sb_stack stack = {(uintptr_t)words, (uintptr_t)(words + 64), 0, SB_STACK_COPY};
    sb_registers registers = {.known = ~SB_REGISTER_BIT(3)};
    for (size_t i = 0; i < SB_REG_COUNT; i++) registers.value[i] = (uintptr_t)&words[i];
    sb_cfi_step(&entry, &row, &stack, &registers);
}

static void ignore_row(void *context, const sb_line_row *row) {
    (void)context, (void)row;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    sb_unwind_tables tables = {BASE, BASE, BASE + size, .shift = (uintptr_t)data - BASE};
    sb_eh_narrow(&tables);
    if (tables.index && (tables.start < BASE || tables.end > BASE + size)) __builtin_trap();
    for (size_t at = 12; at + 8 <= SB_MIN(size, 140); at += 8) {
        int32_t function = 0;
        memcpy(&function, data + at, sizeof function);
        for (uintptr_t into = 0; into < 200; into += 1 + into)
            step_at(&tables, BASE + (uintptr_t)function + into);
    }
    for (int is_debug_frame = 0; is_debug_frame < 2; is_debug_frame++) {
        sb_eh_entry entry;
        sb_frame_table *table =
            sb_frame_table_make(&(sb_unwind_tables){.start = (uintptr_t)data,
                                                    .end = (uintptr_t)data + size,
                                                    .is_debug_frame = is_debug_frame},
                                NULL);
        sb_frame_table_find(table, (uintptr_t)data, &entry);
        sb_frame_table_free(table);
    }
    sb_line_table_visit((sb_reader){.at = data, .end = data + size}, ignore_row, NULL);
    return 0;
}
