/* ntdll.h: the few things that only ntdll can do. They have been stable for many years but have no
 * promise, so each is looked for at run time and may be missing. */
#pragma once

#include "os/suspend.h"
#include "os/windows/win32.h"

/* Looks for them, once. It may enter the loader, which none of the calls below then does. */
void sb_ntdll_prepare(void);

/* True once ExitProcess has killed every other thread. */
bool sb_ntdll_is_shutting_down(void);

bool sb_ntdll_can_list_threads(void);
bool sb_ntdll_list_threads(void (*visit)(sb_thread_id thread));
/* Where its NT_TIB is, or 0. */
uintptr_t sb_ntdll_thread_block(HANDLE thread);
sb_activity sb_ntdll_thread_activity(HANDLE thread);
/* Takes no lock, and leaves `name` alone if the thread has none. */
void sb_ntdll_thread_name(HANDLE thread, char name[SB_THREAD_NAME_SIZE]);

/* Whether a thread that has stopped at `pc` is in a system call that does nothing but wait. */
bool sb_ntdll_is_wait(uintptr_t pc);
/* Whether it is in any of the code from which system calls are made. */
bool sb_ntdll_may_be_system_call(uintptr_t pc);
/* Finds those calls, including any of a library that has been loaded since the last time. */
void sb_ntdll_find_waits(void);

/* From now on sb_images_generation counts each load and unload. */
void sb_ntdll_watch_loader(void);
