#include "symbol/dwarf/scopes.h"

#include "base/sort.h"
#include "symbol/demangle.h"

#include <string.h>

#define LONGEST_CHAIN 8
#define DEEPEST_SCOPE 32
#define LONGEST_NAME (2 * SB_KIB)

typedef struct wish {
    Dwarf_Die declaration;
    sb_source_frame *frame; /* or NULL */
    uint32_t plain_name;
} wish;

typedef struct descent {
    const sb_libdw *dw;
    sb_profile *dictionary;
    wish *next, *end;
} descent;

void sb_scopes_want(const sb_libdw *dw, Dwarf_Die *function, sb_source_frame *frame,
                    sb_buffer *wishes) {
    wish added = {*function, frame, frame->name};
    for (int i = 0; i < LONGEST_CHAIN; i++) {
        Dwarf_Attribute link;
        Dwarf_Die target;
        if ((!dw->dwarf_attr(&added.declaration, DW_AT_abstract_origin, &link) &&
             !dw->dwarf_attr(&added.declaration, DW_AT_specification, &link)) ||
            !dw->dwarf_formref_die(&link, &target))
            break;
        added.declaration = target;
    }
    sb_buffer_append(wishes, &added, sizeof added);
}

void sb_scopes_forget(const sb_source_frame *frame, sb_buffer *wishes) {
    for (size_t i = SB_ITEM_COUNT(wishes, wish); i-- > 0;) {
        wish *found = &SB_ITEMS(wishes, wish)[i];
        if (found->frame != frame) continue;
        found->frame = NULL;
        return;
    }
}

static int by_place(const void *left, const void *right) {
    const uintptr_t a = (uintptr_t)((const wish *)left)->declaration.addr;
    const uintptr_t b = (uintptr_t)((const wish *)right)->declaration.addr;
    return (a > b) - (a < b);
}

static bool is_class(int tag) {
    return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_enumeration_type;
}

/* A class with no name is nearly always a lambda's. Its line tells it from its neighbours. */
static void name_lambda(const sb_libdw *dw, Dwarf_Die *die, unsigned ordinal, char *out,
                        size_t capacity) {
    uint64_t line = sb_die_number(dw, die, DW_AT_decl_line, 0);
    Dwarf_Die member;
    for (int at = dw->dwarf_child(die, &member); !line && at == 0;
         at = dw->dwarf_siblingof(&member, &member))
        line = sb_die_number(dw, &member, DW_AT_decl_line, 0);
    sb_format(out, capacity, line ? "{lambda:%u}" : "{lambda#%u}", line ? (unsigned)line : ordinal);
}

static void qualify(const sb_libdw *dw, Dwarf_Die *die, const char *scope, unsigned ordinal,
                    char out[LONGEST_NAME]) {
    const int tag = dw->dwarf_tag(die);
    const char *linker_name = tag == DW_TAG_subprogram ? sb_die_linker_name(dw, die) : NULL;
    const char *name = sb_die_text(dw, die, DW_AT_name);
    char lambda[32];
    if (!name && tag == DW_TAG_namespace) name = "(anonymous namespace)";
    if (is_class(tag) && (!name || name[0] == '<')) {
        name_lambda(dw, die, ordinal, lambda, sizeof lambda);
        name = lambda;
    }
    if (linker_name)
        sb_demangle(linker_name, out, LONGEST_NAME);
    else
        sb_format(out, LONGEST_NAME, "%s%s%s", scope, scope[0] && name ? "::" : "",
                  name ? name : "");
}

static bool next_is_before(const descent *self, const Dwarf_Die *parent, const void *limit) {
    return self->next < self->end && self->next->declaration.cu == parent->cu &&
           (!limit || (uintptr_t)self->next->declaration.addr < (uintptr_t)limit);
}

/* Entries lie in the order of a walk, so each wish is within the last child that is not after it.
 */
/* NOLINTNEXTLINE(misc-no-recursion): follows the tree, to a fixed depth */
static void descend(descent *self, Dwarf_Die *parent, const void *limit, const char *scope,
                    unsigned depth) {
    Dwarf_Die die;
    unsigned classes = 0;
    bool has_more = depth < DEEPEST_SCOPE && self->dw->dwarf_child(parent, &die) == 0;
    for (Dwarf_Die sibling; has_more && next_is_before(self, parent, limit); die = sibling) {
        has_more = self->dw->dwarf_siblingof(&die, &sibling) == 0;
        const void *end = has_more ? sibling.addr : limit;
        classes += is_class(self->dw->dwarf_tag(&die));
        if (!next_is_before(self, parent, end)) continue;
        char name[LONGEST_NAME];
        qualify(self->dw, &die, scope, classes, name);
        for (; self->next < self->end && self->next->declaration.addr == die.addr; self->next++)
            if (self->next->frame && self->next->frame->name == self->next->plain_name)
                self->next->frame->name =
                    sb_profile_add_string(self->dictionary, sb_slice_of(name));
        descend(self, &die, end, name, depth + 1);
    }
    while (next_is_before(self, parent, limit)) self->next++;
}

void sb_scopes_add(const sb_libdw *dw, sb_buffer *wishes, sb_profile *dictionary) {
    const size_t count = SB_ITEM_COUNT(wishes, wish);
    if (count == 0) return;
    descent self = {dw, dictionary, SB_ITEMS(wishes, wish), SB_ITEMS(wishes, wish) + count};
    sb_sort(self.next, count, sizeof(wish), by_place);
    while (self.next < self.end) {
        Dwarf_Die unit;
        if (dw->dwarf_diecu(&self.next->declaration, &unit, NULL, NULL))
            descend(&self, &unit, NULL, "", 0);
        else
            self.next++;
    }
    wishes->size = 0;
}
