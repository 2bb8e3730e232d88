/* whole_run.h: puts a recovered profile into the whole-run file of its process. */
#pragma once

#include "cli/run/run.h"
#include "export/sink.h"

/* 0 or an error number. */
int sb_whole_run_add(const sb_run *run, const sb_offer *offer);
