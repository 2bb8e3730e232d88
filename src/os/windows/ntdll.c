#include "os/windows/ntdll.h"

#include "base/text.h"
#include "os/clock.h"
#include "os/images.h"

typedef LONG NTAPI query_thread_function(HANDLE, ULONG kind, void *out, ULONG size, ULONG *used);
typedef LONG NTAPI next_thread_function(HANDLE process, HANDLE previous, ACCESS_MASK access,
                                        ULONG attributes, ULONG flags, HANDLE *out);
typedef BOOLEAN NTAPI shutting_down_function(void);
typedef void NTAPI loader_callback(ULONG reason, const void *details, void *context);
typedef LONG NTAPI watch_loader_function(ULONG flags, loader_callback *, void *context, void **out);

static atomic_uintptr_t query_thread;
static atomic_uintptr_t next_thread;
static atomic_uintptr_t shutting_down;

void sb_ntdll_prepare(void) {
    if (query_thread) return;
    next_thread = sb_win32_function("ntdll.dll", "NtGetNextThread");
    shutting_down = sb_win32_function("ntdll.dll", "RtlDllShutdownInProgress");
    query_thread = sb_win32_function("ntdll.dll", "NtQueryInformationThread");
}

bool sb_ntdll_is_shutting_down(void) {
    const uintptr_t function = shutting_down;
    return function && ((shutting_down_function *)function)();
}

bool sb_ntdll_can_list_threads(void) {
    return next_thread && query_thread;
}

/* Toolhelp would list the threads of the whole machine, which takes milliseconds. */
bool sb_ntdll_list_threads(void (*visit)(sb_thread_id thread)) {
    const LONG no_more_entries = (LONG)0x8000001A;
    next_thread_function *next = (next_thread_function *)atomic_load(&next_thread);
    for (HANDLE thread = NULL;;) {
        HANDLE previous = thread;
        const LONG status =
            next(GetCurrentProcess(), previous, THREAD_QUERY_LIMITED_INFORMATION, 0, 0, &thread);
        if (previous) CloseHandle(previous);
        if (status != 0) return status == no_more_entries;
        const DWORD id = GetThreadId(thread);
        if (id) visit(id);
    }
}

enum { BASIC_INFORMATION = 0, NAME_INFORMATION = 38, SCHEDULER_INFORMATION = 40 };

static bool query(HANDLE thread, ULONG kind, void *out, ULONG size) {
    const uintptr_t function = query_thread;
    return function && ((query_thread_function *)function)(thread, kind, out, size, NULL) == 0;
}

uintptr_t sb_ntdll_thread_block(HANDLE thread) {
    struct {
        LONG exit_status;
        uintptr_t block, process, thread, affinity;
        LONG priorities[2];
    } basic = {0};
    return query(thread, BASIC_INFORMATION, &basic, sizeof basic) ? basic.block : 0;
}

/* From Windows 10 on. */
sb_activity sb_ntdll_thread_activity(HANDLE thread) {
    enum { READY = 1, RUNNING = 2, STANDBY = 3, WAITING = 5, DEFERRED_READY = 7 };
    struct {
        LARGE_INTEGER times[3];
        ULONG wait_time;
        uintptr_t start, process, thread;
        LONG priorities[2];
        ULONG switches, state, wait_reason;
    } scheduler = {0};
    if (!query(thread, SCHEDULER_INFORMATION, &scheduler, sizeof scheduler))
        return SB_ACTIVITY_UNKNOWN;
    switch (scheduler.state) {
    case READY:
    case RUNNING:
    case STANDBY:
    case DEFERRED_READY: return SB_IS_RUNNABLE;
    case WAITING: return SB_IS_WAITING;
    default: return SB_ACTIVITY_UNKNOWN;
    }
}

/* GetThreadDescription would allocate. */
void sb_ntdll_thread_name(HANDLE thread, char name[SB_THREAD_NAME_SIZE]) {
    struct {
        USHORT size, capacity;
        const wchar_t *text;
        wchar_t storage[256];
    } found = {0};
    char whole[3 * SB_THREAD_NAME_SIZE];
    if (!query(thread, NAME_INFORMATION, &found, sizeof found) || found.size == 0) return;
    const int count = SB_MIN(found.size / 2, SB_THREAD_NAME_SIZE);
    const int size =
        WideCharToMultiByte(CP_UTF8, 0, found.text, count, whole, sizeof whole, NULL, NULL);
    sb_utf8_clean((sb_slice){whole, (size_t)size}, name, SB_THREAD_NAME_SIZE);
}

/* A system call's whole stub lies within this many bytes. */
#if defined(__x86_64__) || defined(_M_X64)
#define STUB_SIZE 32
#else
#define STUB_SIZE 16
#endif

static const char *const wait_names[] = {"NtDelayExecution",
                                         "NtWaitForSingleObject",
                                         "NtWaitForMultipleObjects",
                                         "NtWaitForAlertByThreadId",
                                         "NtWaitForKeyedEvent",
                                         "NtWaitForWorkViaWorkerFactory",
                                         "NtSignalAndWaitForSingleObject",
                                         "NtRemoveIoCompletion",
                                         "NtRemoveIoCompletionEx",
                                         "NtAlpcSendWaitReceivePort",
                                         "NtUserGetMessage",
                                         "NtUserWaitMessage",
                                         "NtUserMsgWaitForMultipleObjectsEx"};
static uintptr_t waits[SB_COUNT_OF(wait_names)];

static struct {
    const char *name;
    uintptr_t start, size;
} gates[] = {{"ntdll.dll", 0, 0}, {"win32u.dll", 0, 0}};

void sb_ntdll_find_waits(void) {
    for (size_t gate = 0; gate < SB_COUNT_OF(gates); gate++) {
        const uintptr_t base =
            gates[gate].start ? 0 : (uintptr_t)GetModuleHandleA(gates[gate].name);
        if (!base) continue;
        const IMAGE_NT_HEADERS *headers =
            (const void *)(base + (uintptr_t)((const IMAGE_DOS_HEADER *)base)->e_lfanew);
        gates[gate].start = base;
        gates[gate].size = headers->OptionalHeader.SizeOfImage;
        for (size_t i = 0; i < SB_COUNT_OF(waits); i++)
            if (!waits[i]) waits[i] = sb_win32_function(gates[gate].name, wait_names[i]);
    }
}

bool sb_ntdll_is_wait(uintptr_t pc) {
    for (size_t i = 0; i < SB_COUNT_OF(waits); i++)
        if (waits[i] && pc > waits[i] && pc - waits[i] < STUB_SIZE) return true;
    return false;
}

bool sb_ntdll_may_be_system_call(uintptr_t pc) {
    for (size_t gate = 0; gate < SB_COUNT_OF(gates); gate++)
        if (pc - gates[gate].start < gates[gate].size) return true;
    return false;
}

static atomic_uint loader_changes;
static atomic_bool is_watching_loader;

static void NTAPI count_change(ULONG reason, const void *details, void *changes) {
    (void)reason;
    (void)details;
    atomic_fetch_add((atomic_uint *)changes, 1);
}

void sb_ntdll_watch_loader(void) {
    void *registration = NULL;
    const uintptr_t watch = sb_win32_function("ntdll.dll", "LdrRegisterDllNotification");
    is_watching_loader = watch && ((watch_loader_function *)watch)(
                                      0, count_change, (void *)&loader_changes, &registration) == 0;
}

uint64_t sb_images_generation(void) {
    return is_watching_loader ? loader_changes : (uint64_t)(sb_clock_now() / SB_SECOND);
}
