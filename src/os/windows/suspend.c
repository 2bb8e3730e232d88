/* Stops threads with SuspendThread. */
#include "os/suspend.h"

#include "base/log.h"
#include "base/sync.h"
#include "os/clock.h"
#include "os/images.h"
#include "os/memory.h"
#include "os/windows/ntdll.h"
#include "os/windows/registers.h"
#include "os/windows/suspend.h"

#include <string.h>

#define CLOCK_TICK (SB_SECOND / 64)
#define MAX_ARRIVALS 256
/* A few threads, such as the loader's own, begin without a word to any DLL. */
#define FULL_LIST_PERIOD SB_SECOND

const sb_suspend_traits sb_suspend_traits_here = {.mechanism = "SuspendThread",
                                                  .cpu_resolution = CLOCK_TICK,
                                                  .list_period = 5 * SB_MILLISECOND,
                                                  .wait_slack = CLOCK_TICK + SB_MILLISECOND};

/* New threads announce themselves, so that most lists cost nothing. */
static atomic_uint arrivals[MAX_ARRIVALS];
static atomic_uint arrival_count;
static unsigned arrivals_seen;
static int64_t next_full_list;
static size_t open_targets;
static uint64_t listed_images, searched_images; /* generations */

static atomic_bool is_forbidden;
static atomic_bool is_stopping_one;

void sb_suspend_note_new_thread(void) {
    arrivals[atomic_fetch_add(&arrival_count, 1) % MAX_ARRIVALS] = GetCurrentThreadId();
}

void sb_suspend_forbid(void) {
    is_forbidden = true;
    const int64_t deadline = sb_clock_now() + SB_SECOND;
    while (is_stopping_one && !sb_ntdll_is_shutting_down() && sb_clock_now() < deadline) Sleep(1);
}

stackbeat_status sb_suspend_begin(int signal_number) {
    (void)signal_number;
    if (!sb_ntdll_can_list_threads()) {
        sb_log(SB_LOG_ERROR, "cannot start sampling: this Windows has no NtGetNextThread");
        return STACKBEAT_ERR_UNSUPPORTED;
    }
    next_full_list = 0;
    searched_images = sb_images_generation();
    sb_ntdll_find_waits();
    return STACKBEAT_OK;
}

/* A thread that we have stopped stays so for as long as we wait for a CPU. */
void sb_suspend_attach(void) {
    SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_HIGHEST);
}

void sb_suspend_end(void) {}

/* Only once loading has settled, since the search may have to wait for the loader. */
static void notice_new_images(void) {
    const uint64_t images = sb_images_generation();
    if (images == listed_images && images != searched_images) {
        sb_ntdll_find_waits();
        searched_images = images;
    }
    listed_images = images;
}

bool sb_suspend_list(void (*visit)(sb_thread_id thread)) {
    const unsigned count = arrival_count;
    const int64_t now = sb_clock_now();
    if (now >= next_full_list || open_targets == 0 || count - arrivals_seen > MAX_ARRIVALS) {
        if (now >= next_full_list) notice_new_images();
        arrivals_seen = count;
        next_full_list = now + FULL_LIST_PERIOD;
        return sb_ntdll_list_threads(visit);
    }
    for (; arrivals_seen != count; arrivals_seen++) {
        const unsigned id = atomic_exchange(&arrivals[arrivals_seen % MAX_ARRIVALS], 0);
        if (id) visit(id);
        if (!id) next_full_list = 0; /* it has been counted, but has yet to say who it is */
    }
    return true;
}

/* The handle keeps the id from being reused. */
bool sb_target_open(sb_target *target) {
    HANDLE thread = OpenThread(THREAD_SUSPEND_RESUME | THREAD_GET_CONTEXT |
                                   THREAD_QUERY_INFORMATION | SYNCHRONIZE,
                               FALSE, (DWORD)target->id);
    if (!thread) return false;
    /* Since it announced itself, the id may have passed to a thread of another process. */
    if (GetProcessIdOfThread(thread) != GetCurrentProcessId()) {
        CloseHandle(thread);
        return false;
    }
    target->handle = (uintptr_t)thread;
    open_targets++;
    return true;
}

void sb_target_close(sb_target *target) {
    CloseHandle((HANDLE)target->handle);
    target->handle = 0;
    open_targets--;
}

int64_t sb_target_cpu(const sb_target *target) {
    const int64_t cpu = sb_win32_thread_cpu((HANDLE)target->handle);
    return WaitForSingleObject((HANDLE)target->handle, 0) == WAIT_TIMEOUT ? cpu : -1;
}

sb_activity sb_target_activity(const sb_target *target) {
    return sb_ntdll_thread_activity((HANDLE)target->handle);
}

void sb_target_name(const sb_target *target, char name[SB_THREAD_NAME_SIZE]) {
    sb_ntdll_thread_name((HANDLE)target->handle, name);
}

/* This only asks. GetThreadContext does the waiting, and cannot be given a deadline. */
bool sb_target_stop(sb_target *target, int64_t deadline) {
    (void)deadline;
    is_stopping_one = true;
    const bool is_stopping = !is_forbidden && SuspendThread((HANDLE)target->handle) != (DWORD)-1;
    is_stopping_one = is_stopping;
    return is_stopping;
}

bool sb_target_read(sb_target *target, sb_snapshot *out) {
    CONTEXT context = {.ContextFlags = CONTEXT_FULL};
    if (!GetThreadContext((HANDLE)target->handle, &context)) return false;
    out->registers = sb_registers_from(&context);
    const uintptr_t pc = out->registers.value[SB_REG_PC];
    if (sb_ntdll_is_wait(pc))
        out->activity = SB_IS_WAITING;
    else if (out->activity == SB_ACTIVITY_UNKNOWN && !sb_ntdll_may_be_system_call(pc))
        out->activity = SB_IS_RUNNABLE;
    return true;
}

/* The token keeps the address of the thread's NT_TIB, which one that has yet to begin may lack. The
 * bounds in it are read each time, since they follow the thread from one fiber to another. */
size_t sb_target_copy_stack(sb_target *target, uintptr_t from, void *out, size_t capacity) {
    NT_TIB block;
    if (!target->token) target->token = sb_ntdll_thread_block((HANDLE)target->handle);
    if (sb_memory_copy(&block, target->token, sizeof block) != sizeof block) return 0;
    const uintptr_t high = (uintptr_t)block.StackBase;
    const uintptr_t touched = (uintptr_t)block.StackLimit;
    if (from < high) capacity = SB_MIN(capacity, high - from);
    /* A new frame may reach into the guard page before anything has been put there. */
    const size_t blank = from < touched && touched - from < capacity ? touched - from : 0;
    memset(out, 0, blank);
    return blank + sb_memory_copy((char *)out + blank, from + blank, capacity - blank);
}

void sb_target_resume(sb_target *target) {
    ResumeThread((HANDLE)target->handle);
    is_stopping_one = false;
}
