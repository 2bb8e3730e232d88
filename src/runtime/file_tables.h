/* file_tables.h: gives walks the unwind tables that a module has only in its files. */
#pragma once

#include "config/config.h"

/* Collector only. Call often; it does nothing unless a walk has asked. */
void sb_file_tables_supply(const sb_config *config);
