/* Reads the functions and the lines of those units of a dSYM that hold a query. */
#include "base/text.h"
#include "os/clock.h"
#include "symbol/macho/libdwarf.h"

#include <dwarf.h>

#define DEEPEST_SCOPE 64
#define LONGEST_CHAIN 8

typedef struct unit {
    const sb_libdwarf *dw;
    Dwarf_Debug file;
    sb_batch *batch;
    Dwarf_Half version;
    Dwarf_Addr base;
    char **names; /* of the source files */
    Dwarf_Signed name_count;
} unit;

/* Gives whether it has done anything. */
typedef bool query_visitor(const unit *self, Dwarf_Die die, sb_query *query);

static bool visit_range(const unit *self, Dwarf_Die die, uint64_t low, uint64_t high,
                        query_visitor *visit) {
    const sb_query *end = self->batch->queries + self->batch->count;
    bool has_any = false;
    for (sb_query *query = sb_batch_seek(self->batch, low); query < end && query->address < high;
         query++)
        has_any = visit(self, die, query) || has_any;
    return has_any;
}

static bool visit_old_ranges(const unit *self, Dwarf_Die die, Dwarf_Off offset,
                             query_visitor *visit) {
    Dwarf_Ranges *list = NULL;
    Dwarf_Signed count = 0;
    if (self->dw->dwarf_get_ranges_b(self->file, offset, die, NULL, &list, &count, NULL, NULL) !=
        DW_DLV_OK)
        return false;
    bool has_any = false;
    Dwarf_Addr base = self->base;
    for (const Dwarf_Ranges *at = list; at < list + count; at++) {
        if (at->dwr_type == DW_RANGES_ADDRESS_SELECTION) base = at->dwr_addr2;
        if (at->dwr_type == DW_RANGES_ENTRY)
            has_any = visit_range(self, die, base + at->dwr_addr1, base + at->dwr_addr2, visit) ||
                      has_any;
    }
    self->dw->dwarf_dealloc_ranges(self->file, list, count);
    return has_any;
}

static bool visit_new_ranges(const unit *self, Dwarf_Die die, Dwarf_Attribute attribute,
                             query_visitor *visit) {
    const sb_libdwarf *dw = self->dw;
    Dwarf_Half form = 0;
    Dwarf_Unsigned place = 0;
    Dwarf_Unsigned count = 0;
    Dwarf_Rnglists_Head list = NULL;
    if (dw->dwarf_whatform(attribute, &form, NULL) != DW_DLV_OK ||
        (form == DW_FORM_rnglistx ? dw->dwarf_formudata : dw->dwarf_global_formref)(
            attribute, &place, NULL) != DW_DLV_OK ||
        dw->dwarf_rnglists_get_rle_head(attribute, form, place, &list, &count, &place, NULL) !=
            DW_DLV_OK)
        return false;
    bool has_any = false;
    for (Dwarf_Unsigned i = 0, raw[2], ends[2]; i < count; i++) {
        unsigned length = 0;
        unsigned kind = 0;
        Dwarf_Bool is_unknown = false;
        if (dw->dwarf_get_rnglists_entry_fields_a(list, i, &length, &kind, raw, raw + 1,
                                                  &is_unknown, ends, ends + 1, NULL) == DW_DLV_OK &&
            !is_unknown && kind != DW_RLE_end_of_list && kind != DW_RLE_base_address &&
            kind != DW_RLE_base_addressx)
            has_any = visit_range(self, die, ends[0], ends[1], visit) || has_any;
    }
    dw->dwarf_dealloc_rnglists_head(list);
    return has_any;
}

static bool visit_queries_in(const unit *self, Dwarf_Die die, query_visitor *visit) {
    const sb_libdwarf *dw = self->dw;
    Dwarf_Addr low = 0;
    Dwarf_Addr high = 0;
    Dwarf_Half form = 0;
    enum Dwarf_Form_Class class = DW_FORM_CLASS_UNKNOWN;
    if (dw->dwarf_lowpc(die, &low, NULL) == DW_DLV_OK &&
        dw->dwarf_highpc_b(die, &high, &form, &class, NULL) == DW_DLV_OK)
        return visit_range(self, die, low, class == DW_FORM_CLASS_CONSTANT ? low + high : high,
                           visit);
    Dwarf_Attribute ranges = NULL;
    Dwarf_Off offset = 0;
    if (dw->dwarf_attr(die, DW_AT_ranges, &ranges, NULL) != DW_DLV_OK) return false;
    const bool has_any = self->version >= 5
                             ? visit_new_ranges(self, die, ranges, visit)
                             : dw->dwarf_global_formref(ranges, &offset, NULL) == DW_DLV_OK &&
                                   visit_old_ranges(self, die, offset, visit);
    dw->dwarf_dealloc_attribute(ranges);
    return has_any;
}

/* 0 if it has none. */
static uint64_t number_of(const unit *self, Dwarf_Die die, Dwarf_Half name) {
    const bool is_link = name == DW_AT_abstract_origin || name == DW_AT_specification;
    Dwarf_Attribute attribute = NULL;
    Dwarf_Unsigned number = 0;
    if (self->dw->dwarf_attr(die, name, &attribute, NULL) != DW_DLV_OK) return 0;
    (is_link ? self->dw->dwarf_global_formref : self->dw->dwarf_formudata)(attribute, &number,
                                                                           NULL);
    self->dw->dwarf_dealloc_attribute(attribute);
    return number;
}

static uint32_t file_numbered(const unit *self, uint64_t number) {
    const uint64_t index = number - (self->version < 5);
    return index < (uint64_t)self->name_count
               ? sb_profile_add_string(self->batch->dictionary, sb_slice_of(self->names[index]))
               : 0;
}

/* The linker's name, if the function or a declaration of it has one. */
static sb_source_frame describe(const unit *self, Dwarf_Die function) {
    const sb_libdwarf *dw = self->dw;
    sb_source_frame frame = {0};
    char *linker_name = NULL;
    char *name = NULL;
    Dwarf_Die die = function;
    for (int i = 0; die; i++) {
        if (!linker_name) dw->dwarf_die_text(die, DW_AT_linkage_name, &linker_name, NULL);
        if (!name) dw->dwarf_die_text(die, DW_AT_name, &name, NULL);
        if (!frame.start_line) frame.start_line = (uint32_t)number_of(self, die, DW_AT_decl_line);
        uint64_t next = number_of(self, die, DW_AT_abstract_origin);
        if (!next) next = number_of(self, die, DW_AT_specification);
        if (die != function) dw->dwarf_dealloc_die(die);
        if (!next || i == LONGEST_CHAIN ||
            dw->dwarf_offdie_b(self->file, next, true, &die, NULL) != DW_DLV_OK)
            die = NULL;
    }
    frame.name = sb_profile_add_string(self->batch->dictionary,
                                       sb_slice_of(linker_name ? linker_name : name));
    return frame;
}

/* Past the limit, the innermost function takes the last place. */
static bool add_frame(const unit *self, Dwarf_Die die, sb_query *query) {
    Dwarf_Half tag = 0;
    self->dw->dwarf_tag(die, &tag, NULL);
    if (tag == DW_TAG_subprogram) query->frame_count = 0;
    if (query->frame_count == SB_MAX_LINES) {
        query->frame_count--;
    } else if (query->frame_count > 0) {
        sb_source_frame *caller = &query->frames[query->frame_count - 1];
        caller->file = file_numbered(self, number_of(self, die, DW_AT_call_file));
        caller->line = (uint32_t)number_of(self, die, DW_AT_call_line);
    }
    query->frames[query->frame_count++] = describe(self, die);
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): follows the tree, to a fixed depth */
static void add_functions(const unit *self, Dwarf_Die parent, unsigned depth) {
    const sb_libdwarf *dw = self->dw;
    Dwarf_Die die = NULL;
    bool has_more = depth < DEEPEST_SCOPE && dw->dwarf_child(parent, &die, NULL) == DW_DLV_OK;
    for (Dwarf_Die next = NULL; has_more; die = next) {
        Dwarf_Half tag = 0;
        dw->dwarf_tag(die, &tag, NULL);
        const bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        if (!is_function || visit_queries_in(self, die, add_frame))
            add_functions(self, die, depth + 1);
        has_more = dw->dwarf_siblingof_c(die, &next, NULL) == DW_DLV_OK;
        dw->dwarf_dealloc_die(die);
    }
}

/* A row holds until the next one's address. */
static void add_row(const unit *self, Dwarf_Line row, Dwarf_Line next) {
    const sb_libdwarf *dw = self->dw;
    Dwarf_Addr low = 0;
    Dwarf_Addr high = 0;
    Dwarf_Bool is_end = false;
    Dwarf_Unsigned line = 0;
    Dwarf_Unsigned file = 0;
    if (dw->dwarf_lineaddr(row, &low, NULL) != DW_DLV_OK ||
        dw->dwarf_lineaddr(next, &high, NULL) != DW_DLV_OK ||
        dw->dwarf_lineendsequence(row, &is_end, NULL) != DW_DLV_OK || is_end ||
        dw->dwarf_lineno(row, &line, NULL) != DW_DLV_OK ||
        dw->dwarf_line_srcfileno(row, &file, NULL) != DW_DLV_OK)
        return;
    const sb_query *end = self->batch->queries + self->batch->count;
    for (sb_query *query = sb_batch_seek(self->batch, low); query < end && query->address < high;
         query++) {
        query->frame_count = SB_MAX(query->frame_count, 1);
        query->frames[query->frame_count - 1].file = file_numbered(self, file);
        query->frames[query->frame_count - 1].line = (uint32_t)line;
    }
}

static void add_lines(const unit *self, Dwarf_Die die) {
    Dwarf_Unsigned version = 0;
    Dwarf_Small tables = 0;
    Dwarf_Line_Context context = NULL;
    Dwarf_Line *rows = NULL;
    Dwarf_Signed count = 0;
    if (self->dw->dwarf_srclines_b(die, &version, &tables, &context, NULL) != DW_DLV_OK) return;
    if (self->dw->dwarf_srclines_from_linecontext(context, &rows, &count, NULL) == DW_DLV_OK)
        for (Dwarf_Signed i = 0; i + 1 < count; i++) add_row(self, rows[i], rows[i + 1]);
    self->dw->dwarf_srclines_dealloc_b(context);
}

static bool is_there(const unit *self, Dwarf_Die die, sb_query *query) {
    (void)self, (void)die, (void)query;
    return true;
}

static void read_unit(unit *self, Dwarf_Die die) {
    const sb_libdwarf *dw = self->dw;
    dw->dwarf_lowpc(die, &self->base, NULL);
    if (!visit_queries_in(self, die, is_there)) return;
    dw->dwarf_srcfiles(die, &self->names, &self->name_count, NULL);
    add_functions(self, die, 0);
    add_lines(self, die);
    for (Dwarf_Signed i = 0; i < self->name_count; i++)
        dw->dwarf_dealloc(self->file, self->names[i], DW_DLA_STRING);
    if (self->names) dw->dwarf_dealloc(self->file, (void *)self->names, DW_DLA_LIST);
}

void sb_dsym_read_units(const sb_libdwarf *dw, Dwarf_Debug file, const sb_lookup_options *options,
                        sb_batch *batch) {
    Dwarf_Unsigned length = 0;
    Dwarf_Unsigned type = 0;
    Dwarf_Unsigned next = 0;
    Dwarf_Off abbreviations = 0;
    Dwarf_Half sizes[3];
    Dwarf_Half kind = 0;
    Dwarf_Sig8 signature;
    while (sb_clock_now() < *options->lines_until) {
        unit self = {dw, file, .batch = batch};
        Dwarf_Die die = NULL;
        if (dw->dwarf_next_cu_header_e(file, true, &die, &length, &self.version, &abbreviations,
                                       sizes, sizes + 1, sizes + 2, &signature, &type, &next, &kind,
                                       NULL) != DW_DLV_OK)
            return;
        read_unit(&self, die);
        dw->dwarf_dealloc_die(die);
    }
}
