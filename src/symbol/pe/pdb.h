/* pdb.h: names and lines from a PDB. The system's reader is in symbol/windows/dbghelp.c. */
#pragma once

#include "object/pe/pe_file.h"
#include "symbol/lookup.h"

/* `directory` has a file with the name of the module's PDB, which is used only if it matches.
 * Returns whether there is no point in trying another. */
bool sb_pdb_lookup(const sb_module *module, const sb_pe *pe, const char *directory, bool with_lines,
                   sb_batch *batch);
