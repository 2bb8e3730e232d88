/* margins.h: what every table has before and after its rows, as text or as JSON. */
#pragma once

#include "cli/view/view.h"

/* Members may be added within a version. */
#define SB_JSON_VERSION "1"

/* The type and its total. As text it leaves the line open, and as JSON the object, after a comma.
 */
void sb_print_opening(FILE *out, const sb_stacks *stacks, const sb_view *view);
/* Says what the figures leave out. In JSON it follows a member, and ends the object. */
void sb_print_closing(FILE *out, const sb_stacks *stacks, const sb_view *view,
                      bool has_looked_through);

/* The member "stack": its names, from the leaf. */
void sb_print_json_stack(FILE *out, const sb_stacks *stacks, uint32_t stack);
