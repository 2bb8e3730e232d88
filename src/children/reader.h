/* reader.h: decodes a child's letters, and trusts nothing in them. Collector only. */
#pragma once

#include "kinds/tally.h"

typedef struct sb_letter_visitor {
    void (*report)(void *context, const sb_child_report *report);
    void (*sample)(void *context, sb_child_sample *sample); /* without its source */
    void *context;
} sb_letter_visitor;

/* Returns false at the first damage, having visited what comes before it. */
bool sb_letters_read(const sb_buffer *bytes, const sb_letter_visitor *visitor);
