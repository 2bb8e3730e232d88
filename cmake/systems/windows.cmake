set(system_sources ${suspend_only_sources} host/absent/registration.c os/windows/*.c code/windows/*.c
  host/windows/*.c symbol/windows/*.c symbol/pe/*.c object/pe/pe_file.c object/pe/function_table.c
  object/pe/${arch}.c)
# libcurl's header brings windows.h into the core, and its graphics part has an SB_NONE of its own.
set(system_definitions WIN32_LEAN_AND_MEAN NOGDI)
if(CYGWIN)
  # A DLL that Windows loads would be missing in a forked child.
  set(STACKBEAT_LINK_CURL ON)
  list(APPEND system_definitions _GNU_SOURCE)
endif()
if(MSVC)
  set(system_libraries synchronization advapi32)
  list(APPEND system_definitions _CRT_SECURE_NO_WARNINGS)
  # Globally, because whatever includes our headers needs them too.
  add_compile_options(/utf-8 $<$<C_COMPILER_ID:MSVC>:/experimental:c11atomics>)
  set(system_options $<$<STREQUAL:${arch},x86>:/Oy->)
else()
  # Some versions of MinGW have the import library under only one of its two names.
  if(CMAKE_C_COMPILER_ID STREQUAL GNU)
    set(system_libraries synchronization advapi32)
  else()
    set(system_libraries api-ms-win-core-synch-l1-2-0 advapi32)
  endif()
  list(APPEND system_definitions __USE_MINGW_ANSI_STDIO=1)
  set(system_options $<$<STREQUAL:${arch},x86>:-fno-omit-frame-pointer>)
  set(system_link_options $<$<C_COMPILER_ID:GNU>:-static-libgcc>)
endif()

function(stackbeat_adjust_targets)
  # The exports are listed here rather than marked in the objects, which the static library shares.
  set(header ${PROJECT_SOURCE_DIR}/include/stackbeat.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  file(STRINGS ${header} declarations REGEX "^STACKBEAT_API ")
  string(REGEX MATCHALL "stackbeat_[a-z_]+\\(" exports "${declarations}")
  string(REGEX REPLACE "\\(;?" "\n" exports "${exports}")
  file(GENERATE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/stackbeat.def CONTENT "EXPORTS\n${exports}")
  target_sources(stackbeat_shared PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/stackbeat.def)
  set_target_properties(stackbeat_shared PROPERTIES PREFIX "")

  # Makes the linker keep the library, so that linking alone is enough.
  set(start stackbeat_start)
  if(arch STREQUAL x86)
    set(start _${start})
  endif()
  set(keep -u${start})
  if(MSVC)
    set(keep /include:${start})
    # The DLL's import library is stackbeat.lib.
    set_target_properties(stackbeat_static PROPERTIES OUTPUT_NAME stackbeat_static)
  endif()
  target_link_options(stackbeat_shared INTERFACE ${keep})
  target_link_options(stackbeat_static INTERFACE ${keep})
endfunction()
