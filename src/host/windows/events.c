/* Loading, exit, and the beginning and end of threads, alike in the DLL and the static library. */
#include "base/log.h"
#include "code/windows/imports.h"
#include "host/start.h"
#include "os/windows/ntdll.h"
#include "os/windows/suspend.h"
#include "runtime/lifecycle.h"

/* ExitProcess kills our threads before it tells any DLL. The C library's exit handlers are no way
 * round that: they miss a direct ExitProcess, and run under a lock that keeps libcurl and DbgHelp
 * from loading. So the imports that lead out of the process are pointed here. kernel32 has one of
 * them, which catches the calls of every other module too. */
typedef void WINAPI exit_function(UINT status);
static uintptr_t exit_process;
static uintptr_t exit_user_process;

static void leave_by(uintptr_t original, UINT status) {
    if (!sb_ntdll_is_shutting_down()) sb_lifecycle_exit();
    sb_suspend_forbid();
    ((exit_function *)original)(status);
}

static void WINAPI on_exit_process(UINT status) {
    leave_by(exit_process, status);
}

static void WINAPI on_exit_user_process(UINT status) {
    leave_by(exit_user_process, status);
}

static void redirect_exit(uintptr_t *slot) {
    MEMORY_BASIC_INFORMATION page;
    if ((*slot != exit_process && *slot != exit_user_process) ||
        !VirtualQuery(slot, &page, sizeof page))
        return;
    /* The slot may share its page with code that is running. */
    const bool is_code =
        page.Protect & (PAGE_EXECUTE_READ | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY);
    DWORD protection = 0;
    if (!VirtualProtect(slot, sizeof *slot, is_code ? PAGE_EXECUTE_READWRITE : PAGE_READWRITE,
                        &protection))
        return;
    *(volatile uintptr_t *)slot =
        (uintptr_t)(*slot == exit_process ? on_exit_process : on_exit_user_process);
    VirtualProtect(slot, sizeof *slot, protection, &protection);
}

#ifdef __CYGWIN__
#include <pthread.h>

/* A forked child has none of our handles or threads, and stays unprofiled. */
static bool may_start_threads(void) {
    return false;
}

static void in_child(void) {
    sb_lifecycle_in_child(may_start_threads);
}

__attribute__((destructor(101))) static void on_unload(void) {
    sb_lifecycle_exit();
}
#endif

static bool watch(void) {
#ifdef __CYGWIN__
    if (pthread_atfork(sb_lifecycle_before_fork, sb_lifecycle_in_parent, in_child) != 0)
        return false;
#endif
    sb_ntdll_prepare();
    exit_process = sb_win32_function("kernel32.dll", "ExitProcess");
    exit_user_process = sb_win32_function("ntdll.dll", "RtlExitUserProcess");
    sb_win32_visit_imports(redirect_exit);
    return true;
}

static void NTAPI on_loader_event(void *module, DWORD event, void *unused) {
    (void)module;
    (void)unused;
    if (event == DLL_THREAD_ATTACH) sb_suspend_note_new_thread();
    if (event == DLL_THREAD_DETACH) sb_win32_thread_ends();
    if (event == DLL_PROCESS_DETACH && sb_lifecycle_state() == SB_STATE_RUNNING)
        sb_log(SB_LOG_WARN, "the process ended without notice, so the last interval is lost; "
                            "calling stackbeat_stop beforehand keeps it");
}

stackbeat_status stackbeat_start(void) {
    return sb_host_start((sb_start){watch, .is_explicit = true, .may_wait = true});
}

/* A DLL's constructors run under the loader lock, and no thread begins until that is released. */
static void on_load(void) {
    sb_host_start((sb_start){watch, .may_wait = sb_win32_own_module() == GetModuleHandleW(NULL)});
}

/* The linker gathers these sections, in the order of their names, into the list of callbacks for
 * the loader and the list of constructors. */
#ifdef _MSC_VER
#ifdef _WIN64
#define KEEP(name) __pragma(comment(linker, "/include:" #name))
#else
#define KEEP(name) __pragma(comment(linker, "/include:_" #name))
#endif
#pragma section(".CRT$XLB", read)
#pragma section(".CRT$XCL", read)
__declspec(allocate(".CRT$XLB")) const PIMAGE_TLS_CALLBACK sb_loader_callback = on_loader_event;
__declspec(allocate(".CRT$XCL")) void (*const sb_constructor)(void) = on_load;
KEEP(_tls_used)
KEEP(sb_loader_callback)
KEEP(sb_constructor)
#else
__attribute__((section(".CRT$XLB"), used)) const PIMAGE_TLS_CALLBACK sb_loader_callback =
    on_loader_event;

__attribute__((constructor(102))) static void construct(void) {
    on_load();
}
#endif
