set(system_sources ${posix_sources} ${elf_sources} os/linux/*.c os/posix/own_clock.c os/posix/park.c
  sample/linux/*.c engine/linux/*.c host/linux/*.c host/absent/registration.c)
set(system_libraries Threads::Threads m ${CMAKE_DL_LIBS})
# Before version 13, GCC calls a library for atomic bytes on RISC-V.
if(arch STREQUAL riscv64 AND CMAKE_C_COMPILER_ID STREQUAL GNU)
  list(APPEND system_libraries -l:libatomic.a)
endif()
set(system_definitions _GNU_SOURCE _FILE_OFFSET_BITS=64)
# No PLT: lazy binding would enter the loader from the signal handler, even in the static library.
# No jump tables: the check of the handler's call graph must be able to follow every branch.
# Sorted data: the small variables that a forked child resets then share a few pages.
set(system_options -fasynchronous-unwind-tables -fno-plt -fno-jump-tables -fdata-sections)
set(system_link_options ${elf_link_options} LINKER:--exclude-libs,ALL LINKER:--sort-section=alignment
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/hidden.map)
# Android's allocator is replaced only through the C library's own hooks.
include(CheckSymbolExists)
check_symbol_exists(__ANDROID__ limits.h STACKBEAT_IS_FOR_ANDROID)
if(STACKBEAT_IS_FOR_ANDROID)
  list(APPEND system_sources host/absent/hooks.c)
else()
  set(system_has_hooks ON)
endif()
set(system_has_dwarf ON)
set(system_drops_unneeded ON)

function(stackbeat_adjust_targets)
  # The shared libraries stand in front of the C library by exporting its names. An archive that did
  # so would displace it in a static program, so there the linker does the wrapping.
  stackbeat_add_objects(stackbeat_exports host/linux/binding/exports.c
    host/linux/binding/frames.c host/linux/binding/jvm.c)
  stackbeat_add_objects(stackbeat_link_wrappers host/linux/binding/link_wrappers.c)
  foreach(target IN LISTS shared_libraries)
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:stackbeat_exports>)
  endforeach()
  target_sources(stackbeat_static PRIVATE $<TARGET_OBJECTS:stackbeat_link_wrappers>)
  file(READ os/linux/libc.h table)
  string(REGEX MATCH "define SB_COMMON_WRAPPED.*define SB_WRAPPED" table "${table}")
  string(REGEX MATCHALL " X\\([a-z_]+, [A-Za-z_]+" wraps "${table}")
  list(TRANSFORM wraps REPLACE ".*, " "--wrap=")
  list(JOIN wraps "," wraps)
  # -u pulls in the constructor, so that linking alone is enough. Static links omit the index of the
  # unwind tables unless asked.
  target_link_options(stackbeat_static INTERFACE
    LINKER:-u,stackbeat_start,--eh-frame-hdr,${wraps})

  # Not for the hooks: our own malloc and free must be the host's, whoever defines them.
  target_link_options(stackbeat_shared PRIVATE LINKER:-Bsymbolic-functions)
endfunction()
