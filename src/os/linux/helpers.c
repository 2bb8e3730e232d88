#include "os/helpers.h"

#include "os/linux/threads.h"

#include <string.h>
#include <sys/syscall.h>

static SB_THREAD_LOCAL struct {
    const char *name;
    sb_helpers found;
} search;

static bool is_poll(int64_t call) {
#ifdef SYS_poll
    if (call == SYS_poll) return true;
#endif
    return call == SYS_ppoll;
}

static void inspect(sb_thread_id thread) {
    char name[SB_THREAD_NAME_SIZE] = "";
    sb_thread_name(thread, name);
    if (strcmp(name, search.name) != 0 || thread == sb_thread_self()) return;
    /* After a change of user the call cannot be read, and any sleep is taken for that wait. */
    const int64_t call = sb_thread_blocking_call(thread);
    const bool waits = call < 0 ? sb_proc_thread_state(thread) == 'S' : is_poll(call);
    search.found = SB_MAX(search.found, waits ? SB_HELPERS_AWAIT_NETWORK : SB_HELPERS_ARE_BUSY);
}

sb_helpers sb_helpers_named(const char *name) {
    search.name = name;
    search.found = SB_NO_HELPERS;
    sb_proc_list_threads(inspect);
    return search.found;
}
