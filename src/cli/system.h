/* system.h: what only the stackbeat command needs from the system. An int result is 0 or an
 * error number. */
#pragma once

#include "base/intern.h"

/* Comes first in main. */
void sb_command_prepare(void);

bool sb_environment_set(const char *name, const char *value);

/* ---- Files ---- */

/* Whether standard input is a file or a pipe with something in it. May wait for the pipe. */
bool sb_input_has_data(void);

bool sb_stderr_is_terminal(void);

/* Makes a private temporary directory. Its path ends in a slash. */
int sb_scratch_create(char out[SB_PATH_MAX]);
#define SB_SCRATCH_FILE "profile.pb.gz"
/* Whether this is the path of that file in such a directory. */
bool sb_scratch_holds(const char *path);
void sb_scratch_remove(const char *path);
bool sb_scratch_remove_if_empty(const char *path);
/* Whether files can be made in the directory, or the directory itself if it is missing. */
int sb_directory_try_writing(const char *path);
/* Whether a running process has claimed the name, as sb_directory_claim does. */
bool sb_directory_name_is_used(const char *path, const char *name);

/* ---- Patterns ---- */

/* Marks each text in which an extended regular expression finds a match. Returns NULL, or what is
 * wrong with it. */
const char *sb_pattern_search(const char *pattern, bool ignores_case, const sb_intern *texts,
                              bool *is_match);

/* ---- Preloading ---- */

/* Seeks the library beside the command and then in its installation. If this fails, `out` says
 * where it was sought. */
bool sb_preload_find(bool with_hooks, char out[SB_PATH_MAX]);
/* For the programs started from now on. NULL, or why it cannot be done. */
const char *sb_preload_arrange(const char *library);
typedef struct sb_obstacle {
    const char *reason; /* completes "PROGRAM ..."; NULL if there is none */
    bool is_foreign;    /* its loader would try our library, and fail */
} sb_obstacle;
sb_obstacle sb_preload_obstacle(const char *program);

/* ---- Running a program ---- */

typedef struct sb_child {
    int64_t id;
    int64_t cpu;      /* its own, and that of the descendants that were waited for */
    int status;       /* as a shell would give it */
    int signal;       /* the one that killed it, or 0 */
    bool could_flush; /* STACKBEAT_FLUSH_ON_SIGNAL covers that signal */
} sb_child;

/* Whether STACKBEAT_FLUSH_ON_SIGNAL works on this system. */
bool sb_child_can_flush(void);
/* Whether STACKBEAT_JOURNAL does. */
bool sb_child_can_keep_journal(void);
/* The file that would be run for this word, without links. */
bool sb_child_path(const char *program, char out[SB_PATH_MAX]);
/* Runs a program with our standard streams, passes signals on to it, and waits for it. From the
 * call of `on_start` on, we have only stderr, and signals no longer end us. */
int sb_child_run(char **arguments, void (*on_start)(void), sb_child *out);
const char *sb_child_signal_text(const sb_child *child);
/* Dies of the child's signal, if there was one. */
void sb_child_share_fate(const sb_child *child);

/* ---- What this machine allows ---- */

/* Tries each engine, and the reader of lines, in a process of its own. `problem` is NULL for one
 * that works. */
void sb_machine_probe(void (*tell)(const char *feature, const char *problem));
