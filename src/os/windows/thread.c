#include "os/thread.h"

#include "os/clock.h"
#include "os/windows/ntdll.h"

#include <errno.h>
#include <stdlib.h>

#ifdef __CYGWIN__ /* whose C library adopts any thread that Windows starts */
#define _beginthreadex(...) (uintptr_t) CreateThread(__VA_ARGS__)
#else
#include <process.h>
#endif

#define ENDING_MILLISECONDS 100
#define LONGEST_WAIT (3600 * SB_SECOND)

bool sb_word_wait(atomic_uint *word, unsigned expected, int64_t deadline) {
    const int64_t now = sb_clock_now();
    /* Once the other threads have been killed, nobody is left to change the word. */
    if (now >= deadline || sb_ntdll_is_shutting_down()) return false;
    const int64_t left = SB_MIN(deadline - now, LONGEST_WAIT);
    WaitOnAddress((void *)word, &expected, sizeof expected,
                  (DWORD)((left + SB_MILLISECOND - 1) / SB_MILLISECOND));
    return true;
}

void sb_word_wake(atomic_uint *word) {
    WakeByAddressAll((void *)word);
}

sb_thread_id sb_thread_self(void) {
    return GetCurrentThreadId();
}

void sb_thread_own_name(char name[SB_THREAD_NAME_SIZE]) {
    sb_ntdll_thread_name(GetCurrentThread(), name);
}

void sb_thread_set_own_name(const char *name) {
    typedef HRESULT WINAPI describe_function(HANDLE thread, const wchar_t *description);
    const uintptr_t describe = sb_win32_function("kernelbase.dll", "SetThreadDescription");
    wchar_t wide[2 * SB_THREAD_NAME_SIZE];
    if (describe && MultiByteToWideChar(CP_UTF8, 0, name, -1, wide, SB_COUNT_OF(wide)))
        ((describe_function *)describe)(GetCurrentThread(), wide);
}

/* A thread needs the loader lock to end, and whoever stops us from a DllMain holds it. So a join
 * waits for the task, and only briefly for the thread, whose code is never unloaded. */
typedef struct spawned {
    sb_thread_start *start;
    HANDLE handle; /* the starter's */
    atomic_uint has_finished;
    atomic_uint holders;
} spawned;

static void let_go(spawned *thread) {
    if (atomic_fetch_sub(&thread->holders, 1) == 1) free(thread);
}

static unsigned __stdcall run(void *argument) {
    spawned *self = argument;
    /* A DLL that fails to load must not put a dialog on the host's screen. */
    SetThreadErrorMode(SEM_FAILCRITICALERRORS | SEM_NOOPENFILEERRORBOX, NULL);
    self->start->main(self->start);
    self->has_finished = true;
    sb_word_wake(&self->has_finished);
    let_go(self);
    return 0;
}

int sb_thread_spawn(sb_thread_start *start, uintptr_t *handle) {
    spawned *thread = calloc(1, sizeof *thread);
    if (!thread) return ENOMEM;
    thread->start = start;
    thread->holders = 2;
    const uintptr_t started =
        _beginthreadex(NULL, SB_TASK_STACK, run, thread, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if (!started) {
        free(thread);
        return EAGAIN;
    }
    thread->handle = (HANDLE)started;
    *handle = (uintptr_t)thread;
    return 0;
}

void sb_thread_join(uintptr_t handle) {
    atomic_uint *has_finished = &((spawned *)handle)->has_finished;
    while (!*has_finished && sb_word_wait(has_finished, false, SB_NEVER)) continue;
    WaitForSingleObject(((spawned *)handle)->handle, ENDING_MILLISECONDS);
    sb_thread_detach(handle);
}

void sb_thread_detach(uintptr_t handle) {
    CloseHandle(((spawned *)handle)->handle);
    let_go((spawned *)handle);
}

uintptr_t sb_own_clock_open(void) {
    return (uintptr_t)OpenThread(THREAD_QUERY_LIMITED_INFORMATION, FALSE, GetCurrentThreadId());
}

int64_t sb_own_clock_read(uintptr_t clock) {
    return clock ? sb_win32_thread_cpu((HANDLE)clock) : -1;
}

void sb_own_clock_close(uintptr_t clock) {
    if (clock) CloseHandle((HANDLE)clock);
}

/* Follows a switch of fibers too. */
sb_stack_bounds sb_thread_stack(uintptr_t sp) {
    ULONG_PTR low = 0;
    ULONG_PTR high = 0;
    GetCurrentThreadStackLimits(&low, &high);
    return (sb_stack_bounds){SB_MAX(low, sp & ~(sizeof sp - 1)), sp >= low ? high : 0};
}

void sb_thread_stacks_init(void) {}

/* Nothing cancels a thread here. What a call must leave alone instead is its last error. */
int sb_thread_defer_cancellation(void) {
    return (int)GetLastError();
}

void sb_thread_restore_cancellation(int state) {
    SetLastError((DWORD)state);
}

/* Not a fiber-local callback, which also runs whenever the thread deletes a fiber. */
static _Atomic(sb_exit_function *) at_thread_exit;

/* It runs for every thread from then on, which its one user allows. */
bool sb_thread_at_exit(sb_exit_function *function) {
    at_thread_exit = function;
    return true;
}

void sb_win32_thread_ends(void) {
    sb_exit_function *function = at_thread_exit;
    if (function) function();
}
