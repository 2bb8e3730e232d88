#include "os/clock.h"

#include "os/windows/win32.h"

#include <stdatomic.h>

#define TICKS_BEFORE_1970 UINT64_C(116444736000000000)
#define HIGH_RESOLUTION_TIMER 2

int64_t sb_win32_unix_time(FILETIME time) {
    const uint64_t ticks = (uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime;
    return (int64_t)((ticks - TICKS_BEFORE_1970) * SB_WIN32_TICK);
}

int64_t sb_clock_now(void) {
    LARGE_INTEGER count;
    LARGE_INTEGER rate;
    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&rate);
    return count.QuadPart / rate.QuadPart * SB_SECOND +
           count.QuadPart % rate.QuadPart * SB_SECOND / rate.QuadPart;
}

int64_t sb_clock_roughly_now(void) {
    return sb_clock_now();
}

int64_t sb_clock_unix(void) {
    FILETIME now;
    GetSystemTimePreciseAsFileTime(&now);
    return sb_win32_unix_time(now);
}

int64_t sb_clock_process_cpu(void) {
    FILETIME times[4]; /* birth, end, kernel, user */
    if (!GetProcessTimes(GetCurrentProcess(), times, times + 1, times + 2, times + 3)) return -1;
    return sb_win32_duration(times[2]) + sb_win32_duration(times[3]);
}

int64_t sb_win32_thread_cpu(HANDLE thread) {
    FILETIME times[4];
    if (!GetThreadTimes(thread, times, times + 1, times + 2, times + 3)) return -1;
    return sb_win32_duration(times[2]) + sb_win32_duration(times[3]);
}

/* Before Windows 10 1803 there are no fine timers, and a sleep lasts until the next clock tick.
 * timeBeginPeriod would help, but it changes the host's timers too. */
void sb_sleep(int64_t duration) {
    static _Atomic(HANDLE) spare;
    HANDLE timer = atomic_exchange(&spare, NULL);
    if (!timer) timer = CreateWaitableTimerExW(NULL, NULL, HIGH_RESOLUTION_TIMER, TIMER_ALL_ACCESS);
    const LARGE_INTEGER from_now = {.QuadPart = -(duration / SB_WIN32_TICK + 1)};
    if (timer && SetWaitableTimer(timer, &from_now, 0, NULL, NULL, FALSE))
        WaitForSingleObject(timer, INFINITE);
    else
        Sleep((DWORD)(duration / SB_MILLISECOND + 1));
    timer = atomic_exchange(&spare, timer);
    if (timer) CloseHandle(timer);
}
