/* save.h: sends a view to a file or to standard output. */
#pragma once

#include "cli/read/merge.h"
#include "cli/view/view.h"
#include "profile/kind.h"

/* The view that a file's name asks for, if any. */
sb_view_kind sb_view_kind_of(const char *path);
/* False, with a message, for the name of a picture. `path` may be NULL. */
bool sb_view_suits_name(const char *path);
/* How profiles must be read for a view. */
sb_merge sb_view_needs(sb_view_kind kind);

/* The kind of profile that the view is made for, or NULL. */
const sb_kind_info *sb_view_needs_kind(sb_view_kind kind);

/* `path` is NULL for standard output. Failures are reported. */
bool sb_view_save(const sb_view *view, sb_stacks *stacks, const char *path);
