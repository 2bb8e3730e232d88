/* scopes.h: adds namespaces, classes and enclosing functions to names that are not the linker's.
 * GCC gives no other to what is local to a file, and nor does Rust with line tables only. */
#pragma once

#include "symbol/dwarf/libdw.h"

/* `wishes` gathers them, since an entry's parents are found only by walking its unit. */
void sb_scopes_want(const sb_libdw *dw, Dwarf_Die *function, sb_source_frame *frame,
                    sb_buffer *wishes);
/* For a frame that is about to be used for another function. */
void sb_scopes_forget(const sb_source_frame *frame, sb_buffer *wishes);
/* Leaves `wishes` empty. */
void sb_scopes_add(const sb_libdw *dw, sb_buffer *wishes, sb_profile *dictionary);
