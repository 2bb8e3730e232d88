/* Each trial has its own process, because a seccomp filter may kill it. */
#include "base/tasks.h"
#include "base/text.h"
#include "cli/system.h"
#include "engine/linux/perf.h"
#include "os/file.h"
#include "stackbeat.h"
#include "symbol/dwarf/dwarf.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROBLEM_SIZE 256
#define CPU_PATIENCE SB_SECOND

/* Never stopped, so it writes no profile: the directory is only a destination to start with. */
static const char *try_sampling(const char *engine) {
    stackbeat_configure("engine", engine);
    stackbeat_configure("output", "/");
    stackbeat_configure("interval", "1h");
    if (stackbeat_start() != STACKBEAT_OK) return stackbeat_last_error();
    while (sb_own_cpu() < CPU_PATIENCE)
        if (stackbeat_counter(STACKBEAT_SAMPLES_TAKEN) > 0) return NULL;
    return "it took no sample";
}

static const char *try_timers(void) {
    return try_sampling("timer");
}

static const char *try_perf(void) {
    sb_files_make_private();
    return sb_perf_enable(SB_MILLISECOND, true);
}

static const char *try_suspending(void) {
    return try_sampling("suspend");
}

static void run_trial(const char *(*trial)(void), char *problem) {
    sb_format(problem, PROBLEM_SIZE, "the trial was killed, probably by a seccomp filter");
    const pid_t child = fork();
    if (child < 0) sb_format(problem, PROBLEM_SIZE, "no process could be started to try it");
    if (child == 0) {
        clearenv();
        stackbeat_configure("log", "off");
        const char *found = trial();
        sb_format(problem, PROBLEM_SIZE, "%s", found ? found : "");
        raise(SIGKILL); /* any exit would flush */
    }
    if (child > 0) waitpid(child, NULL, 0);
}

void sb_machine_probe(void (*tell)(const char *feature, const char *problem)) {
    static const struct {
        const char *feature;
        const char *(*run)(void);
    } trials[] = {{"engine timer", try_timers},
                  {"engine perf", try_perf},
                  {"engine suspend", try_suspending},
                  {"source lines", sb_dwarf_prepare}};
    char *problem =
        mmap(NULL, PROBLEM_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < SB_COUNT_OF(trials); i++) {
        if (problem != MAP_FAILED) run_trial(trials[i].run, problem);
        tell(trials[i].feature, problem == MAP_FAILED ? "out of memory"
                                : problem[0]          ? problem
                                                      : NULL);
    }
    munmap(problem, PROBLEM_SIZE);
}
