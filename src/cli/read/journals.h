/* journals.h: reads journals, of the living and the dead, and leaves them as they are. */
#pragma once

#include "cli/read/files.h"

/* Adds an input for each profile that they hold, named as its file would have been. Failures are
 * reported. */
bool sb_files_read_journals(sb_files *files);
