/* holdings.h: a library that stands in front of the allocator and mmap, and counts what the process
 * holds. At exit it prints the peak of resident memory. */
#pragma once

/* Prints a fact for each kind of resource. */
void report_holdings(void);
long count_descriptors(void);
