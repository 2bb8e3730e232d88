/* pe_symbols.h: names from a PE image's own tables. Each fills in the queries that have none yet.
 */
#pragma once

#include "object/pe/pe_file.h"
#include "symbol/lookup.h"

/* The COFF symbol table, which MinGW leaves in the file. */
void sb_pe_name_by_symbols(const sb_pe *pe, sb_batch *batch);
void sb_pe_name_by_exports(const sb_pe *pe, sb_batch *batch);

/* Whether a name that has no size, at `start`, is sure to be that of the query's function. */
bool sb_pe_name_covers(const sb_pe *pe, uint64_t start, const sb_query *query);
