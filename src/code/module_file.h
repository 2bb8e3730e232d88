/* module_file.h: keeps hold of a module's file from early on, so that its frames still get names
 * after the file is deleted or replaced, or the host has called chroot or changed user. */
#pragma once

#include "code/module.h"

/* Collector only. Opening again does nothing. */
void sb_module_open_file(sb_module *module);
void sb_module_close_file(sb_module *module);
/* Closes it for good if its number is needed under this limit. */
void sb_module_make_way(sb_module *module, uint64_t file_limit);
/* For when the descriptor has gone with its table, as in a forked child. */
void sb_module_forget_file(sb_module *module);

const char *sb_module_path(const sb_module *module);
/* A path that is more likely than sb_module_path to reach the original file. */
const char *sb_module_best_path(const sb_module *module);
/* Opens its own file, or one that tells of it. For a foreign module, only one that is trusted. */
int sb_module_open_related(const sb_module *module, const char *path, sb_file *out);
