/* The suspend-and-read engine's backend for Zircon. A thread stays suspended for as long as a token
 * for it is open. */
#include "os/suspend.h"

#include "base/buffer.h"
#include "base/counters.h"
#include "base/log.h"
#include "os/fuchsia/objects.h"
#include "os/fuchsia/registers.h"
#include "os/memory.h"

/* A thread's handle can have only rights that the process's has. Without GET_PROPERTY only names
 * are lost. */
#define THREAD_RIGHTS (ZX_RIGHT_READ | ZX_RIGHT_WRITE | ZX_RIGHT_WAIT | ZX_RIGHT_INSPECT)
#define PROCESS_RIGHTS (THREAD_RIGHTS | ZX_RIGHT_ENUMERATE)

#define FIRST_LIST_LENGTH 64
#define LIST_ATTEMPTS 4

const sb_suspend_traits sb_suspend_traits_here = {
    .mechanism = "zx_task_suspend", .list_period = 20 * SB_MILLISECOND, .runs_when_stopped = true};

static zx_rights_t thread_rights;
static sb_buffer koids;

/* Rights are checked here, once, so that a lack of them is a message and not an empty profile. */
stackbeat_status sb_suspend_begin(int signal_number) {
    (void)signal_number;
    const zx_rights_t held = sb_object_basics(zx_process_self()).rights;
    const zx_rights_t missing = PROCESS_RIGHTS & ~held;
    if (missing) {
        sb_log(SB_LOG_ERROR,
               "cannot start sampling: the launcher left rights %#x off the process's own handle, "
               "which needs ENUMERATE, INSPECT, READ, WAIT and WRITE",
               missing);
        return STACKBEAT_ERR_UNSUPPORTED;
    }
    thread_rights = THREAD_RIGHTS | (held & ZX_RIGHT_GET_PROPERTY);
    const uint32_t probe = 0;
    uint32_t copy = 0;
    if (sb_memory_copy(&copy, (uintptr_t)&probe, sizeof probe) == sizeof probe) return STACKBEAT_OK;
    sb_log(SB_LOG_ERROR, "cannot start sampling: the kernel refuses zx_process_read_memory");
    return STACKBEAT_ERR_UNSUPPORTED;
}

void sb_suspend_attach(void) {}

void sb_suspend_end(void) {
    sb_buffer_free(&koids);
}

/* Reads as many koids as it can, and says whether that was all. A short list is no error to the
 * kernel, and more threads may have started by the time that there is room. */
static bool read_koids(size_t *count) {
    size_t available = FIRST_LIST_LENGTH;
    for (int attempt = 0; attempt < LIST_ATTEMPTS; attempt++) {
        /* Growing keeps the last attempt's answer, in case there is no other. */
        koids.size = *count * sizeof(zx_koid_t);
        if (!sb_buffer_reserve(&koids, available * sizeof(zx_koid_t))) {
            sb_count_shortage("some threads are not sampled");
            return false;
        }
        size_t actual = 0;
        if (zx_object_get_info(zx_process_self(), ZX_INFO_PROCESS_THREADS, koids.data,
                               koids.capacity, &actual, &available) != ZX_OK)
            return false;
        *count = actual;
        if (actual == available) return true;
    }
    return false;
}

bool sb_suspend_list(void (*visit)(sb_thread_id thread)) {
    size_t count = 0;
    const bool is_complete = read_koids(&count);
    for (size_t i = 0; i < count; i++) visit((sb_thread_id)SB_ITEMS(&koids, zx_koid_t)[i]);
    return is_complete;
}

bool sb_target_open(sb_target *target) {
    static bool reported;
    zx_handle_t thread = ZX_HANDLE_INVALID;
    const zx_status_t status =
        zx_object_get_child(zx_process_self(), (zx_koid_t)target->id, thread_rights, &thread);
    if (status == ZX_OK) target->handle = thread;
    if (status == ZX_OK || status == ZX_ERR_NOT_FOUND) return status == ZX_OK;
    sb_count(STACKBEAT_THREADS_UNSAMPLED);
    if (!reported)
        sb_log(SB_LOG_WARN,
               "a thread cannot be opened for sampling (status %d); its time shows as [unsampled]",
               status);
    reported = true;
    return false;
}

static zx_handle_t handle_of(const sb_target *target) {
    return (zx_handle_t)target->handle;
}

void sb_target_close(sb_target *target) {
    zx_handle_close(handle_of(target));
    target->handle = ZX_HANDLE_INVALID;
}

/* Of a closed target nothing is asked: a job's policy may make the use of a bad handle fatal. */
int64_t sb_target_cpu(const sb_target *target) {
    return target->handle ? sb_object_thread_cpu(handle_of(target)) : -1;
}

sb_activity sb_target_activity(const sb_target *target) {
    zx_info_thread_t thread;
    if (!target->handle ||
        !sb_object_info(handle_of(target), ZX_INFO_THREAD, &thread, sizeof thread))
        return SB_ACTIVITY_UNKNOWN;
    switch (ZX_THREAD_STATE_BASIC(thread.state)) {
    case ZX_THREAD_STATE_RUNNING: return SB_IS_RUNNABLE;
    case ZX_THREAD_STATE_NEW:
    case ZX_THREAD_STATE_BLOCKED: return SB_IS_WAITING;
    /* Suspended may mean held by a debugger, or let go by us and yet to get a CPU. */
    default: return SB_ACTIVITY_UNKNOWN;
    }
}

void sb_target_name(const sb_target *target, char name[SB_THREAD_NAME_SIZE]) {
    if (target->handle && (thread_rights & ZX_RIGHT_GET_PROPERTY))
        sb_object_thread_name(handle_of(target), name);
}

/* The call only asks. A thread that ends meanwhile is never suspended, and one that is late finds
 * the token closed. */
bool sb_target_stop(sb_target *target, int64_t deadline) {
    zx_handle_t token = ZX_HANDLE_INVALID;
    if (zx_task_suspend(handle_of(target), &token) != ZX_OK) return false;
    zx_signals_t observed = 0;
    const zx_status_t status = zx_object_wait_one(
        handle_of(target), ZX_THREAD_SUSPENDED | ZX_THREAD_TERMINATED, deadline, &observed);
    if (status != ZX_OK || (observed & ZX_THREAD_TERMINATED)) {
        zx_handle_close(token);
        return false;
    }
    target->token = token;
    return true;
}

/* Can fail with BAD_STATE: the signal stays set from an earlier suspension until the thread runs.
 */
bool sb_target_read(sb_target *target, sb_snapshot *out) {
    zx_thread_state_general_regs_t registers;
    if (zx_thread_read_state(handle_of(target), ZX_THREAD_STATE_GENERAL_REGS, &registers,
                             sizeof registers) != ZX_OK)
        return false;
    out->registers = sb_zircon_registers(&registers);
    return true;
}

/* One read ends with the mapping, and each stack has its own. */
size_t sb_target_copy_stack(sb_target *target, uintptr_t from, void *out, size_t capacity) {
    (void)target;
    size_t size = 0;
    return zx_process_read_memory(zx_process_self(), from, out, capacity, &size) == ZX_OK ? size
                                                                                          : 0;
}

void sb_target_resume(sb_target *target) {
    zx_handle_close((zx_handle_t)target->token);
    target->token = ZX_HANDLE_INVALID;
}
