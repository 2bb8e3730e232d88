#include "symbol/dwarf/line_table.h"

enum { EXTENDED, COPY, ADVANCE_PC, ADVANCE_LINE, SET_FILE, ADD_CONSTANT = 8, ADVANCE_FIXED };
enum { END_SEQUENCE = 1, SET_ADDRESS };

typedef struct machine {
    uint8_t address_step, line_range, first_special;
    int8_t line_base;
    const uint8_t *operand_counts;
    void (*visit)(void *context, const sb_line_row *row);
    void *context;

    sb_line_row now, last;
    bool has_last, is_discarded;
} machine;

/* Leaves `table` with the program alone. */
static bool read_header(sb_reader *table, machine *out) {
    uint64_t length = sb_read_unsigned(table, 4);
    const size_t offset_size = length == UINT32_MAX ? 8 : 4;
    if (offset_size == 8) length = sb_read_unsigned(table, 8);
    *table = sb_read_block(table, length);
    const uint64_t version = sb_read_unsigned(table, 2);
    if (version >= 5) sb_read_block(table, 2);
    sb_reader header = sb_read_block(table, sb_read_unsigned(table, offset_size));
    out->address_step = sb_read_byte(&header);
    sb_read_block(&header, version >= 4 ? 2 : 1);
    out->line_base = (int8_t)sb_read_byte(&header);
    out->line_range = sb_read_byte(&header);
    out->first_special = sb_read_byte(&header);
    out->operand_counts = sb_read_block(&header, out->first_special - 1U).at;
    return !header.failed && !table->failed && out->line_range > 0;
}

static void begin_sequence(machine *self) {
    self->now = (sb_line_row){.file = 1, .line = 1};
    self->has_last = false;
}

static void add_row(machine *self) {
    if (!self->has_last) self->is_discarded = sb_is_discarded(self->now.start);
    self->last.end = self->now.start;
    if (self->has_last && !self->is_discarded && self->last.end > self->last.start)
        self->visit(self->context, &self->last);
    self->last = self->now;
    self->has_last = true;
}

static void advance(machine *self, uint64_t steps) {
    self->now.start += steps * self->address_step;
}

static void run_extended(machine *self, sb_reader operands) {
    const uint8_t opcode = sb_read_byte(&operands);
    const size_t size = sb_reader_left(&operands);
    if (opcode == SET_ADDRESS && (size == 4 || size == 8))
        self->now.start = sb_read_unsigned(&operands, size);
    if (opcode != END_SEQUENCE) return;
    add_row(self);
    begin_sequence(self);
}

static void run_standard(machine *self, uint8_t opcode, sb_reader *in) {
    switch (opcode) {
    case EXTENDED: run_extended(self, sb_read_block(in, sb_read_uleb(in))); break;
    case COPY: add_row(self); break;
    case ADVANCE_PC: advance(self, sb_read_uleb(in)); break;
    case ADVANCE_LINE: self->now.line += (uint32_t)sb_read_sleb(in); break;
    case SET_FILE: self->now.file = (uint32_t)sb_read_uleb(in); break;
    case ADD_CONSTANT: advance(self, (255U - self->first_special) / self->line_range); break;
    case ADVANCE_FIXED: self->now.start += sb_read_unsigned(in, 2); break;
    default:
        for (unsigned i = 0; i < self->operand_counts[opcode - 1]; i++) sb_read_uleb(in);
    }
}

void sb_line_table_visit(sb_reader table, void (*visit)(void *context, const sb_line_row *row),
                         void *context) {
    machine self = {.visit = visit, .context = context};
    if (!read_header(&table, &self)) return;
    begin_sequence(&self);
    while (!table.failed && sb_reader_left(&table) > 0) {
        const uint8_t opcode = sb_read_byte(&table);
        if (opcode < self.first_special) {
            run_standard(&self, opcode, &table);
            continue;
        }
        const unsigned special = (unsigned)opcode - self.first_special;
        advance(&self, special / self.line_range);
        self.now.line += (uint32_t)(self.line_base + (int)(special % self.line_range));
        add_row(&self);
    }
}
