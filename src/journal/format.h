/* format.h: the bytes of a journal, around its records. docs/journal.md describes them. */
#pragma once

#include "base/text.h"
#include "export/sink.h"
#include "os/file.h"

#define SB_JOURNAL_PREFIX "stackbeat-"
#define SB_JOURNAL_SUFFIX ".journal"
#define SB_JOURNAL_LIMIT (32 * SB_MIB)
/* While a directory has a file of this name, the command will export its journals. */
#define SB_JOURNAL_KEEPER ".stackbeat-run"

#define SB_JOURNAL_KINDS 16
#define SB_JOURNAL_HEADER_SIZE (24 + 4 * SB_ROUTE_COUNT * SB_JOURNAL_KINDS)
#define SB_RECORD_HEAD_SIZE 8
#define SB_CHANGE_SIZE (3 + SB_MAX_VALUES)
#define SB_JOURNAL_MARK_SIZE 7

typedef struct sb_journal_header {
    uint32_t attempts; /* to export it, that did not come to an end */
    uint32_t start;    /* where the records begin */
    uint32_t salt;     /* of their checksums, so that older bytes in the file pass for none */
    uint32_t exported[SB_ROUTE_COUNT][SB_JOURNAL_KINDS]; /* the last interval that was */
} sb_journal_header;

/* What tells a file without a build id from its successor. */
typedef struct sb_file_signs {
    uint32_t witness;
    int64_t modified;
} sb_file_signs;

bool sb_is_journal_name(const char *name);

typedef enum sb_journal_state {
    SB_JOURNAL_WHOLE,
    SB_JOURNAL_DAMAGED,
    SB_JOURNAL_NEWER
} sb_journal_state;

/* One small write, which a kill cannot tear. 0 or an error number. */
int sb_journal_header_write(sb_file file, const sb_journal_header *header);
sb_journal_state sb_journal_header_read(const sb_buffer *bytes, sb_journal_header *out);

/* `routes` has a bit for each that the exporter uses. The others follow along, so that a successor
 * with other settings repeats nothing. */
void sb_journal_header_mark(sb_journal_header *header, unsigned routes, sb_route route,
                            sb_kind kind, uint32_t interval);

/* Fills in the head of a record, whose message follows it. */
void sb_record_seal(sb_buffer *record, uint32_t salt);
/* Gives the message at `*offset`, and moves past it. False at the end, which a torn one is too. */
bool sb_record_next(const sb_buffer *bytes, uint32_t salt, size_t *offset, sb_slice *out);
