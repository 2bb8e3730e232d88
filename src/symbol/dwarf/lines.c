/* Walks a compilation unit that holds a queried address, once for the whole batch. Units are
 * found by their own ranges, since Clang writes no .debug_aranges. */
#include "symbol/dwarf/lines.h"

#include "symbol/dwarf/line_table.h"
#include "symbol/dwarf/scopes.h"

#define DEEPEST_NESTING 1000
#define LEFT_OUT "[inlining truncated]"

typedef struct unit_walk {
    const sb_libdw *dw;
    sb_batch *batch;
    sb_buffer *scope_wishes; /* NULL in C, which has no scopes */
    const char *directory;
    Dwarf_Files *files;
    size_t file_count;
    Dwarf_Addr split_base; /* which libdw cannot know of a unit that is apart from its skeleton */
} unit_walk;

typedef void query_visitor(unit_walk *walk, Dwarf_Die *die, sb_query *query);

static void mark(unit_walk *walk, Dwarf_Die *unit, sb_query *query) {
    (void)walk, (void)unit;
    query->is_in_unit = true;
}

static void unmark(unit_walk *walk, Dwarf_Die *unit, sb_query *query) {
    (void)walk, (void)unit;
    query->is_in_unit = false;
}

static bool for_each_query(unit_walk *walk, Dwarf_Die *die, query_visitor *visit) {
    const sb_query *last = walk->batch->queries + walk->batch->count;
    bool any = false;
    Dwarf_Addr base = 1;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t at = 0; (at = walk->dw->dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        const Dwarf_Addr shift = base == 0 ? walk->split_base : 0;
        if (sb_is_discarded(start + shift)) continue;
        for (sb_query *query = sb_batch_seek(walk->batch, start + shift);
             query < last && query->address < end + shift; query++) {
            if (!query->is_in_unit && visit != mark) continue;
            any = true;
            visit(walk, die, query);
        }
    }
    return any;
}

static uint32_t add_text(const unit_walk *walk, const char *text) {
    return sb_profile_add_string(walk->batch->dictionary, sb_slice_of(text));
}

static void set_line(const unit_walk *walk, sb_source_frame *frame, uint64_t file, uint64_t line) {
    const char *path = file < walk->file_count
                           ? walk->dw->dwarf_filesrc(walk->files, (size_t)file, NULL, NULL)
                           : NULL;
    char joined[SB_PATH_MAX];
    if (path && path[0] != '/' && walk->directory && walk->directory[0] == '/' &&
        sb_format(joined, sizeof joined, "%s/%s", walk->directory, path))
        path = joined;
    frame->file = add_text(walk, path);
    frame->line = (uint32_t)line;
}

static void push_frame(unit_walk *walk, Dwarf_Die *die, sb_query *query) {
    const char *linker_name = sb_die_linker_name(walk->dw, die);
    sb_source_frame *frame = &query->frames[query->frame_count++];
    *frame = (sb_source_frame){
        .name = add_text(walk, linker_name ? linker_name : sb_die_text(walk->dw, die, DW_AT_name)),
        .start_line = (uint32_t)sb_die_number(walk->dw, die, DW_AT_decl_line, 0)};
    const bool has_symbol = frame == query->frames && query->symbol;
    if (!linker_name && !has_symbol && walk->scope_wishes)
        sb_scopes_want(walk->dw, die, frame, walk->scope_wishes);
}

static void enter_function(unit_walk *walk, Dwarf_Die *die, sb_query *query) {
    query->frame_count = 0;
    push_frame(walk, die, query);
}

static void enter_inlined(unit_walk *walk, Dwarf_Die *die, sb_query *query) {
    if (query->frame_count == 0) return;
    sb_source_frame *caller = &query->frames[query->frame_count - 1];
    if (query->frame_count == SB_MAX_LINES) {
        /* The outer frames and the innermost are kept, with a marker between. */
        caller[-1] = (sb_source_frame){.name = add_text(walk, LEFT_OUT)};
        if (walk->scope_wishes) sb_scopes_forget(caller, walk->scope_wishes);
        query->frame_count--;
    } else {
        set_line(walk, caller, sb_die_number(walk->dw, die, DW_AT_call_file, UINT64_MAX),
                 sb_die_number(walk->dw, die, DW_AT_call_line, 0));
    }
    push_frame(walk, die, query);
}

/* What is inlined into a discarded function may seem to have an address. */
/* NOLINTNEXTLINE(misc-no-recursion): follows the tree, to a fixed depth */
static void walk_children(unit_walk *walk, Dwarf_Die *parent, bool holds_query, unsigned depth) {
    Dwarf_Die die;
    if (depth > DEEPEST_NESTING || walk->dw->dwarf_child(parent, &die) != 0) return;
    do {
        const int tag = walk->dw->dwarf_tag(&die);
        /* Even a function that holds no query may enclose the code of a local class. */
        if (tag == DW_TAG_subprogram)
            walk_children(walk, &die, for_each_query(walk, &die, enter_function), depth + 1);
        else if (tag != DW_TAG_inlined_subroutine ||
                 (holds_query && for_each_query(walk, &die, enter_inlined)))
            walk_children(walk, &die, holds_query, depth + 1);
    } while (walk->dw->dwarf_siblingof(&die, &die) == 0);
}

static void set_innermost_lines(void *context, const sb_line_row *row) {
    const unit_walk *walk = context;
    const sb_query *last = walk->batch->queries + walk->batch->count;
    for (sb_query *query = sb_batch_seek(walk->batch, row->start);
         query < last && query->address < row->end; query++) {
        if (!query->is_in_unit) continue;
        if (query->frame_count == 0) {
            query->frames[0] = (sb_source_frame){0};
            query->frame_count = 1;
        }
        set_line(walk, &query->frames[query->frame_count - 1], row->file, row->line);
    }
}

static bool is_c(uint64_t language) {
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

bool sb_dwarf_find_lines(sb_unit_reader *reader, const Dwarf_Die *found) {
    const sb_libdw *dw = reader->dw;
    Dwarf_Die unit = *found;
    unit_walk walk = {.dw = dw, .batch = reader->batch};
    if (!for_each_query(&walk, &unit, mark)) return false;
    walk.directory = sb_die_text(dw, &unit, DW_AT_comp_dir);
    if (dw->dwarf_getsrcfiles(&unit, &walk.files, &walk.file_count) != 0) walk.file_count = 0;
    Dwarf_Die root;
    if (!sb_split_open(&reader->split, &unit, &root))
        root = unit;
    else if (dw->dwarf_lowpc(&unit, &walk.split_base) != 0)
        walk.split_base = 0;
    if (!is_c(sb_die_number(dw, &root, DW_AT_language, 0)))
        walk.scope_wishes = &reader->scope_wishes;
    walk_children(&walk, &root, false, 0);
    sb_scopes_add(dw, &reader->scope_wishes, walk.batch->dictionary);

    const uint64_t offset = sb_die_number(dw, &unit, DW_AT_stmt_list, UINT64_MAX);
    const uint8_t *tables = reader->line_tables.d_buf;
    if (offset < reader->line_tables.d_size)
        sb_line_table_visit(
            (sb_reader){.at = tables + offset, .end = tables + reader->line_tables.d_size},
            set_innermost_lines, &walk);
    walk.split_base = 0;
    for_each_query(&walk, &unit, unmark);
    return true;
}
