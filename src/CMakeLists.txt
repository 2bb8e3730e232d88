if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  message(FATAL_ERROR "stackbeat supports Linux on x86-64")
endif()
set(arch x86_64)
set(platform_directories os/posix os/linux symbol/elf arch/${arch})

set(patterns *.c)
foreach(directory base config modules unwind sample symbol profile pipeline
                  export export/encode export/push ${platform_directories})
  list(APPEND patterns ${directory}/*.c)
endforeach()
file(GLOB sources CONFIGURE_DEPENDS ${patterns})
if(STACKBEAT_WITH_LIBDW AND LIBDW_INCLUDE_DIR)
  list(APPEND sources symbol/dwarf/handles.c symbol/dwarf/lines.c symbol/dwarf/zstd_sections.c)
else()
  list(APPEND sources symbol/dwarf/absent.c)
endif()

set(libraries ZLIB::ZLIB ${PROTOBUF_C_LIBRARY} ${IBERTY_LIBRARY} Threads::Threads m ${CMAKE_DL_LIBS}
              $<$<BOOL:${STACKBEAT_LINK_CURL}>:CURL::libcurl>)

function(stackbeat_add_objects target)
  add_library(${target} OBJECT ${ARGN})
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
  target_include_directories(${target} PUBLIC . arch/${arch} ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(${target} PUBLIC _GNU_SOURCE)
  # No PLT: lazy binding would enter the loader from the signal handler, even in the static library.
  # No jump tables: the check of the handler's call graph must be able to follow every branch.
  target_compile_options(${target} PRIVATE
    -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat=2
    -fasynchronous-unwind-tables -fno-plt -fno-jump-tables)
endfunction()

stackbeat_add_objects(stackbeat_no_hooks hooks/absent.c)
stackbeat_add_objects(stackbeat_hook_objects
  hooks/present.c hooks/next.c hooks/malloc.c hooks/new.c hooks/locks.c)
# Otherwise the compiler reasons about the hooks as if they were the functions that they replace.
target_compile_options(stackbeat_hook_objects PRIVATE -fno-builtin)

# Tests link this to reach internal functions.
stackbeat_add_objects(stackbeat_objects ${sources})
target_include_directories(stackbeat_objects SYSTEM PRIVATE ${CURL_INCLUDE_DIRS}
  $<$<BOOL:${LIBDW_INCLUDE_DIR}>:${LIBDW_INCLUDE_DIR}>)
target_compile_definitions(stackbeat_objects PRIVATE $<$<BOOL:${STACKBEAT_LINK_CURL}>:SB_LINK_CURL>)
target_link_libraries(stackbeat_objects PUBLIC stackbeat_proto ${libraries}
  INTERFACE $<TARGET_OBJECTS:stackbeat_proto> $<TARGET_OBJECTS:stackbeat_no_hooks>)

function(stackbeat_add_library target name type hooks)
  add_library(${target} ${type} $<TARGET_OBJECTS:stackbeat_objects>
    $<TARGET_OBJECTS:stackbeat_proto> $<TARGET_OBJECTS:${hooks}>)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_include_directories(${target} INTERFACE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${target} PRIVATE ${libraries})
  if(type STREQUAL STATIC)
    # Pulls in the constructor, so that linking alone is enough.
    target_link_options(${target} INTERFACE LINKER:-u,stackbeat_start)
    return()
  endif()
  set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1)
  # Never unloaded: a signal or a thread's exit may reach our code at any later time.
  target_link_options(${target} PRIVATE LINKER:-z,nodelete,-z,now,--exclude-libs,ALL)
endfunction()

stackbeat_add_library(stackbeat stackbeat SHARED stackbeat_no_hooks)
stackbeat_add_library(stackbeat_static stackbeat STATIC stackbeat_no_hooks)
stackbeat_add_library(stackbeat_hooks stackbeat-hooks SHARED stackbeat_hook_objects)
# Not for the hooks: our own malloc and free must be the host's, whoever defines them.
target_link_options(stackbeat PRIVATE LINKER:-Bsymbolic-functions)
