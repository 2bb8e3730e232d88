set(system_sources ${posix_sources} ${suspend_only_sources} os/darwin/*.c code/darwin/*.c
  host/darwin/*.c os/posix/list_names.c os/posix/thread_exit.c
  os/posix/unwrapped.c os/absent/private_files.c host/absent/registration.c
  symbol/macho/lookup.c symbol/macho/macho_symbols.c
  object/macho/tables.c object/macho/pages.c object/macho/edges.c object/macho/${arch}.c
  object/macho/macho_file.c)
set(system_libraries Threads::Threads)
set(system_definitions _DARWIN_C_SOURCE SB_ZERO_FP_IS_ROOT=1)

# Only the header is needed: libdwarf is loaded at run time, from beside that, when first used.
find_path(LIBDWARF_INCLUDE_DIR libdwarf.h PATH_SUFFIXES libdwarf-2)
if(STACKBEAT_WITH_LIBDW AND LIBDWARF_INCLUDE_DIR)
  string(REGEX REPLACE "/include(/libdwarf-2)?$" /lib/libdwarf.2.dylib path ${LIBDWARF_INCLUDE_DIR})
  list(APPEND system_sources symbol/macho/dsym*.c)
  list(APPEND system_definitions SB_LIBDWARF_PATH="${path}")
  set(system_options "SHELL:-isystem \"${LIBDWARF_INCLUDE_DIR}\"")
else()
  message(STATUS "libdwarf 2 (Homebrew's dwarfutils) is not used: profiles will have no lines")
  list(APPEND system_sources symbol/macho/no_dsym.c)
endif()

function(stackbeat_adjust_targets)
  # Pulls in the constructor, so that linking alone is enough.
  target_link_options(stackbeat_static INTERFACE LINKER:-u,_stackbeat_start)
endfunction()
