/* coarsen.h: bounds the number of marks. */
#pragma once

#include "cli/stacks.h"

/* Joins the marks of each sample into ever longer stretches, until there are no more than `most` or
 * no more can be joined. */
void sb_stacks_coarsen(sb_stacks *stacks, size_t most);
