/* Each trial has its own process, because a seccomp filter may kill it. */
#include "base/text.h"
#include "cli/posix/host.h"
#include "stackbeat.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROBLEM_SIZE 256

static void run_trial(const char *(*trial)(void), char *problem) {
    sb_format(problem, PROBLEM_SIZE, "the trial was killed, probably by a seccomp filter");
    const pid_t child = fork();
    if (child < 0) sb_format(problem, PROBLEM_SIZE, "no process could be started to try it");
    if (child == 0) {
        extern char **environ; /* NOLINT(readability-redundant-declaration): few headers have it */
        environ[0] = NULL;
        stackbeat_configure("log", "off");
        const char *found = trial();
        sb_format(problem, PROBLEM_SIZE, "%s", found ? found : "");
        raise(SIGKILL); /* any exit would flush */
    }
    if (child > 0) waitpid(child, NULL, 0);
}

void sb_machine_probe(void (*tell)(const char *feature, const char *problem)) {
    char *problem =
        mmap(NULL, PROBLEM_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (const sb_trial *trial = sb_trials; trial->feature; trial++) {
        if (problem != MAP_FAILED) run_trial(trial->run, problem);
        tell(trial->feature, problem == MAP_FAILED ? "out of memory" : problem[0] ? problem : NULL);
    }
    munmap(problem, PROBLEM_SIZE);
}
