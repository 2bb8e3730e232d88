set(system_sources ${posix_sources} ${elf_sources} ${suspend_only_sources} os/fuchsia/*.c
  code/fuchsia/*.c os/absent/loader_state.c
  os/posix/thread_exit.c os/posix/unwrapped.c os/posix/list_names.c
  os/absent/private_files.c host/absent/registration.c)
# The C library has no clock for the process's CPU time.
list(REMOVE_ITEM system_sources os/posix/clock.c)
# Threads, the loader and mathematics are all in the C library, whose file calls fail without fdio.
set(system_libraries fdio zircon)
set(system_definitions _GNU_SOURCE)
set(system_options -fasynchronous-unwind-tables)
set(system_link_options ${elf_link_options} LINKER:--exclude-libs,ALL)
