# What the BSD and the generic backend have in common: ELF, a signal that parks a thread, and no
# wrapped C library calls.

include(CheckLinkerFlag)

set(system_sources ${posix_sources} ${elf_sources} ${suspend_only_sources}
  os/absent/loader_state.c os/absent/private_files.c os/posix/memory.c os/posix/own_clock.c
  os/posix/park.c os/posix/park_signal.c os/posix/process.c os/posix/sleep.c
  os/posix/stack_bounds.c os/posix/thread_exit.c os/posix/unwrapped.c os/posix/list_names.c)
set(system_libraries Threads::Threads m ${CMAKE_DL_LIBS})
# No PLT: lazy binding would enter the loader from the signal handler, even in the static library.
set(system_options -fasynchronous-unwind-tables -fno-plt)
set(system_link_options ${elf_link_options})
check_linker_flag(C LINKER:--exclude-libs,ALL STACKBEAT_CAN_EXCLUDE_LIBS)
if(STACKBEAT_CAN_EXCLUDE_LIBS)
  list(APPEND system_link_options LINKER:--exclude-libs,ALL)
endif()
