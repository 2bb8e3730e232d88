/* Gives signal handlers the other system's context, and hides Linux's link to the program. */
#include "system.h"

typedef void handler(int number, siginfo_t *info, void *context);
static handler *volatile handlers[NSIG];

static void relay(int number, siginfo_t *info, void *context) {
    system_context converted;
    memset(&converted, 0xEE, sizeof converted);
    convert_context(context, &converted);
    handlers[number](number, info, &converted);
}

int double_sigaction(int number, const struct sigaction *action, struct sigaction *previous) {
    handler *before = handlers[number];
    struct sigaction relayed = action ? *action : (struct sigaction){0};
    if (relayed.sa_flags & SA_SIGINFO) {
        handlers[number] = relayed.sa_sigaction;
        relayed.sa_sigaction = relay;
    }
    const int result = sigaction(number, action ? &relayed : NULL, previous);
    if (result == 0 && previous && previous->sa_sigaction == relay) previous->sa_sigaction = before;
    return result;
}

int double_stat(const char *path, struct stat *status) {
    return stat(strncmp(path, "/proc/", strlen("/proc/")) == 0 ? "" : path, status);
}
