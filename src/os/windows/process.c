#include "os/process.h"

#include "base/hash.h"
#include "base/text.h"
#include "os/clock.h"
#include "os/windows/win32.h"

#include <stdlib.h>
#include <string.h>
#include <wchar.h>

int64_t sb_process_id(void) {
    return GetCurrentProcessId();
}

int64_t sb_process_birth(void) {
    FILETIME times[4];
    if (!GetProcessTimes(GetCurrentProcess(), times, times + 1, times + 2, times + 3))
        return SB_NEVER;
    return sb_win32_unix_time(times[0]);
}

/* The system's generator would load a DLL, and this may run under the loader lock. */
uint64_t sb_process_entropy(void) {
    char host[256];
    sb_host_name(host, sizeof host);
    const uint64_t facts[] = {(uint64_t)sb_clock_now(), (uint64_t)sb_clock_unix(),
                              GetCurrentProcessId(), (uintptr_t)host, (uintptr_t)GetProcessHeap()};
    return sb_hash_bytes(sb_hash_bytes(0, host, strlen(host)), facts, sizeof facts);
}

unsigned sb_cpu_count(void) {
    const DWORD count = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    return count ? count : 1;
}

const char *sb_os_name(void) {
    return "windows";
}

void sb_program_path(char *out, size_t capacity) {
    sb_win32_module_path(NULL, out, capacity);
}

/* Without ".exe", so that a service has one name on every system. */
static BOOL CALLBACK find_program_name(INIT_ONCE *once, void *out, void **unused) {
    (void)once;
    (void)unused;
    char path[SB_PATH_MAX];
    sb_program_path(path, sizeof path);
    char *dot = strrchr(path, '.');
    if (dot && sb_slice_is(sb_slice_of(dot), ".exe")) *dot = '\0';
    sb_utf8_clean(sb_slice_of(sb_base_name(path)), out, MAX_PATH);
    return TRUE;
}

const char *sb_program_name(void) {
    static INIT_ONCE once = INIT_ONCE_STATIC_INIT;
    static char name[MAX_PATH];
    InitOnceExecuteOnce(&once, find_program_name, name, NULL);
    return name;
}

void sb_host_name(char *out, size_t capacity) {
    wchar_t name[256];
    DWORD size = SB_COUNT_OF(name);
    out[0] = '\0';
    if (GetComputerNameExW(ComputerNameDnsHostname, name, &size))
        sb_win32_narrow(name, out, capacity);
}

#ifdef __CYGWIN__
/* Cygwin's programs pass their variables to each other behind the back of Windows. */
const char *const *sb_environment(void) {
    extern char **environ;
    return (const char *const *)environ;
}
#else
/* Case means nothing in a name here, so each is given in capitals. */
static const char **convert_environment(const wchar_t *block, size_t length, size_t count) {
    const int size = WideCharToMultiByte(CP_UTF8, 0, block, (int)length, NULL, 0, NULL, NULL);
    const char **entries = calloc(1, (count + 1) * sizeof *entries + (size_t)size);
    if (!entries) return NULL;
    char *text = (char *)(entries + count + 1);
    WideCharToMultiByte(CP_UTF8, 0, block, (int)length, text, size, NULL, NULL);
    for (size_t i = 0; size > 0 && i < count; i++, text += strlen(text) + 1) {
        entries[i] = text;
        for (char *at = text; *at && *at != '='; at++)
            if (*at >= 'a' && *at <= 'z') *at = (char)(*at - 'a' + 'A');
    }
    return entries;
}

/* A conversion is kept for ever, since its caller may still be reading it when the host changes a
 * variable. There is a new one only if the settings are read again after such a change. */
const char *const *sb_environment(void) {
    static const char *const none[] = {NULL};
    static const char **converted;
    static uint64_t converted_hash;
    wchar_t *block = GetEnvironmentStringsW();
    if (!block) return none;
    size_t length = 0;
    size_t count = 0;
    for (; block[length]; count++) length += wcslen(block + length) + 1;
    const uint64_t hash = sb_hash_bytes(0, block, length * sizeof *block);
    if (!converted || hash != converted_hash) converted = convert_environment(block, length, count);
    converted_hash = hash;
    FreeEnvironmentStringsW(block);
    return converted ? converted : none;
}
#endif

/* No signal is used, and a setting meant for other systems is no error. */
int sb_signal_parse(const char *name) {
    (void)name;
    return 1;
}
