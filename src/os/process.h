/* os/process.h: facts about the host process, its environment and its stderr. */
#pragma once

#include "base/common.h"

int64_t sb_process_id(void);
/* A Unix time just after the process began, whatever it has exec'd since; SB_NEVER if unknown. */
int64_t sb_process_birth(void);
uint64_t sb_process_entropy(void);
unsigned sb_cpu_count(void);
const char *sb_os_name(void); /* as OpenTelemetry spells it */

/* Each writes "" when the answer is unknown. */
void sb_program_path(char *out, size_t capacity);
const char *sb_program_name(void);
const char *sb_program_command(void); /* what exec was given, which may be a script */
void sb_host_name(char *out, size_t capacity);
#define SB_CONTAINER_ID_SIZE 65
void sb_container_id(char out[SB_CONTAINER_ID_SIZE]);

/* Whether one of the first threads of the parent, or of its near ancestors, has this name. */
bool sb_ancestor_has_thread(const char *name);

/* NAME=value strings, ending in NULL. Empty in a setuid or otherwise privileged program, whose
 * caller must not steer it. */
const char *const *sb_environment(void);

/* The number for a name such as "SIGPROF", "usr2", "RTMIN+3" or "27". 0 if there is no such signal,
 * or if it is unfit for sampling. */
int sb_signal_parse(const char *name);

/* Never raises SIGPIPE, nor on Linux SIGXFSZ. */
void sb_stderr_write(const char *text, size_t size);
/* A daemon may close stderr and later get the same descriptor for its data. This is true if stderr
 * is what it was at sb_stderr_remember, or a terminal, or a file opened for appending. */
bool sb_stderr_is_a_log(void);
void sb_stderr_remember(void);

const char *sb_error_text(int error);
