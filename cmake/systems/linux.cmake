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
  stackbeat_add_objects(stackbeat_link_wrappers host/linux/binding/link_wrappers.c
    host/linux/binding/static_malloc.c host/linux/binding/static_new.c host/linux/binding/static_jemalloc.c)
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

  # With -u the allocator is taken out of its archive wherever that stands in the link.
  file(READ host/hooks/operators.h table)
  string(REGEX MATCHALL "_Z[nd][A-Za-z0-9_]+" wraps "${table}")
  list(APPEND wraps malloc calloc realloc free memalign aligned_alloc posix_memalign valloc
    mallocx rallocx dallocx sdallocx)
  list(TRANSFORM wraps PREPEND "--wrap=")
  list(JOIN wraps "," wraps)
  add_library(stackbeat_static_allocator INTERFACE)
  add_library(stackbeat::static_allocator ALIAS stackbeat_static_allocator)
  set_target_properties(stackbeat_static_allocator PROPERTIES EXPORT_NAME static_allocator)
  target_link_libraries(stackbeat_static_allocator INTERFACE stackbeat_static)
  target_link_options(stackbeat_static_allocator INTERFACE LINKER:-u,malloc,-u,__wrap_malloc,${wraps})

  if(system_has_hooks)
    # For the Rust crate: the shared library's parts as an archive, less the hooks of malloc, which would
    # collide with a static allocator. It must be linked whole, into a dynamic program.
    stackbeat_add_library(stackbeat_embedded embedded stackbeat-embedded STATIC
      $<TARGET_OBJECTS:stackbeat_hook_objects> $<TARGET_OBJECTS:stackbeat_exports>)
  endif()

  # Not for the hooks: our own malloc and free must be the host's, whoever defines them.
  target_link_options(stackbeat_shared PRIVATE LINKER:-Bsymbolic-functions)
endfunction()
