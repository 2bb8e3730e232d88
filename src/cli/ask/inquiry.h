/* inquiry.h: what `record` and `top` share: their options, their requests and reading the answers.
 */
#pragma once

#include "cli/arguments.h"
#include "cli/ask/service.h"
#include "cli/read/decode.h"
#include "config/config.h"
#include "profile/kind.h"

typedef struct sb_inquiry {
    sb_service service;
    const char *operand;
    sb_config settings; /* only its profiles, its rate or 0, and its interval as the duration */
    bool looks_ahead, looks_back; /* a flag has said so */
} sb_inquiry;

/* The value of the present flag is the duration. */
bool sb_inquiry_take_duration(sb_inquiry *inquiry, sb_arguments *arguments);
/* Takes the flags that a command has to itself; false, having said why, for any other. */
typedef bool sb_flag_taker(void *context, sb_arguments *arguments);
/* Reads the command line, prints `help` if it is asked for, and finds the service. Returns false,
 * with the exit status, unless the command is to go on. */
bool sb_inquiry_parse(sb_inquiry *inquiry, char **words, const char *help, sb_flag_taker *take,
                      void *context, int *status);
void sb_inquiry_free(sb_inquiry *inquiry);

void sb_inquiry_ask(const sb_inquiry *inquiry, sb_kind kind, sb_call *out);
/* Adds an answer to the stacks, or gives what is wrong with it. */
const char *sb_inquiry_read(const sb_inquiry *inquiry, const sb_buffer *answer, sb_reading *reading,
                            sb_stacks *to);

/* From now on Ctrl-C and the other requests to end are only counted. They interrupt a wait, and so
 * does a change of the terminal's size. */
void sb_catch_interruptions(void);
int sb_interruptions(void);
