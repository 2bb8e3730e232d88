set(system_sources ${posix_sources} ${suspend_only_sources} os/darwin/*.c code/darwin/*.c
  host/darwin/*.c os/posix/list_names.c os/posix/thread_exit.c
  os/posix/unwrapped.c os/absent/private_files.c host/absent/registration.c symbol/macho/*.c
  object/macho/tables.c object/macho/pages.c object/macho/edges.c object/macho/${arch}.c
  object/macho/macho_file.c)
set(system_libraries Threads::Threads)
set(system_definitions _DARWIN_C_SOURCE SB_ZERO_FP_IS_ROOT=1)

function(stackbeat_adjust_targets)
  # Pulls in the constructor, so that linking alone is enough.
  target_link_options(stackbeat_static INTERFACE LINKER:-u,_stackbeat_start)
endfunction()
