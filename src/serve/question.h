/* question.h: one request for a profile, on its way from the server to the collector, the exporter
 * and back. Its stage says whose it is. */
#pragma once

#include "serve/sum.h"

#define SB_MOST_QUESTIONS 16

typedef enum sb_stage {
    SB_UNASKED, /* the server's */
    SB_ASKED,   /* these three are the collector's */
    SB_GATHERING,
    SB_GATHERED,
    SB_NAMING,  /* the exporter's */
    SB_ANSWERED /* the server's again */
} sb_stage;

typedef struct sb_wish {
    sb_kind kind;
    int64_t duration; /* 0 for all since the start */
    bool looks_back;  /* that long, and not ahead */
    unsigned hz;
    bool keeps_state; /* a state is as at the end, and not what it has changed by */
    bool is_instant;  /* the profile has a time, and no duration */
    bool has_details; /* the labels that would be too many for a backend */
    bool is_text;
    const char *default_column; /* or NULL */
} sb_wish;

typedef struct sb_question {
    sb_wish wish;
    _Atomic sb_stage stage;
    atomic_bool ends_early; /* the server may set this at any stage */

    bool is_in_cut;
    int64_t began, began_unix;
    sb_sum sum;
    sb_tally tally;           /* once it has been gathered */
    unsigned silent_children; /* the most at any of its cuts */
    unsigned strays;          /* children that have been forked without a way to hear from them */

    sb_buffer answer; /* empty if memory ran out */
} sb_question;

extern sb_question sb_questions[SB_MOST_QUESTIONS];
/* CPU time that has gone to them, and is yet to be set against the budget. */
extern _Atomic int64_t sb_questions_cost;

#define SB_FOR_EACH_QUESTION(at, wanted)                                                           \
    for (sb_question * (at) = sb_questions; (at) < sb_questions + SB_MOST_QUESTIONS; (at)++)       \
        if ((at)->stage == (wanted))
