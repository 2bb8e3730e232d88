set(patterns engine/suspend/engine.c engine/suspend/sampler.c engine/suspend/snapshot.c)
foreach(directory host runtime children journal serve kinds kinds/* export export/* symbol sample unwind
                  unwind/${arch} code code/jit object config profile base arch/${arch})
  list(APPEND patterns ${directory}/*.c)
endforeach()
if(has_http)
  list(APPEND patterns serve/linux/*.c)
else()
  list(APPEND patterns serve/absent/*.c)
endif()
file(GLOB sources CONFIGURE_DEPENDS ${patterns} ${system_sources})
if(system_has_dwarf AND STACKBEAT_WITH_LIBDW AND LIBDW_INCLUDE_DIR)
  file(GLOB dwarf_sources CONFIGURE_DEPENDS symbol/dwarf/*.c)
  list(FILTER dwarf_sources EXCLUDE REGEX absent.c$)
  list(APPEND sources ${dwarf_sources})
elseif(symbol/elf/*.c IN_LIST system_sources)
  list(APPEND sources symbol/dwarf/absent.c)
endif()

set(dependencies ZLIB::ZLIB ${PROTOBUF_C_LIBRARY} ${IBERTY_LIBRARY})
if(STACKBEAT_LINK_CURL)
  list(APPEND dependencies CURL::libcurl)
endif()

function(stackbeat_add_objects target)
  add_library(${target} OBJECT ${ARGN})
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/src
    ${PROJECT_SOURCE_DIR}/src/arch/${arch} ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(${target} PUBLIC ${system_definitions})
  target_compile_options(${target} PRIVATE ${system_options})
  if(NOT MSVC)
    target_compile_options(${target} PRIVATE
      -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat=2)
  endif()
endfunction()

if(system_has_hooks)
  stackbeat_add_objects(stackbeat_no_hooks host/hooks/absent.c)
  set(no_hooks $<TARGET_OBJECTS:stackbeat_no_hooks>)
endif()

# Tests link this to reach internal functions.
stackbeat_add_objects(stackbeat_objects ${sources})
target_include_directories(stackbeat_objects SYSTEM PRIVATE ${CURL_INCLUDE_DIR}
  ${IBERTY_INCLUDE_DIR} $<$<BOOL:${LIBDW_INCLUDE_DIR}>:${LIBDW_INCLUDE_DIR}>)
target_compile_definitions(stackbeat_objects PRIVATE $<$<BOOL:${STACKBEAT_LINK_CURL}>:SB_LINK_CURL>)
target_link_libraries(stackbeat_objects PUBLIC stackbeat_proto ${dependencies} ${system_libraries}
  INTERFACE $<TARGET_OBJECTS:stackbeat_proto> ${no_hooks})

# Users know the target as stackbeat::ALIAS.
function(stackbeat_add_library target alias name type)
  add_library(${target} ${type} $<TARGET_OBJECTS:stackbeat_objects>
    $<TARGET_OBJECTS:stackbeat_proto> ${ARGN})
  add_library(stackbeat::${alias} ALIAS ${target})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} EXPORT_NAME ${alias}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    RUNTIME_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}>)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  list(TRANSFORM dependencies REPLACE ".+" "$<BUILD_INTERFACE:\\0>")
  target_link_libraries(${target} PRIVATE ${dependencies} ${system_libraries})
  if(NOT type STREQUAL SHARED)
    return()
  endif()
  set(shared_libraries ${shared_libraries} ${target} PARENT_SCOPE)
  set_target_properties(${target} PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  target_link_options(${target} PRIVATE ${system_link_options})
  if(system_drops_unneeded)
    # Linking alone must be enough, and the program's other libraries must not be affected.
    set(file $<TARGET_FILE:$<TARGET_NAME:${target}>>)
    target_link_options(${target} INTERFACE LINKER:--push-state,--no-as-needed,${file},--pop-state)
  endif()
endfunction()

set(shared_libraries "")
stackbeat_add_library(stackbeat_shared stackbeat stackbeat SHARED ${no_hooks})
stackbeat_add_library(stackbeat_static static stackbeat STATIC ${no_hooks})

if(system_has_hooks)
  stackbeat_add_objects(stackbeat_hook_objects
    host/hooks/present.c host/hooks/next.c host/hooks/locks.c host/hooks/semaphores.c host/hooks/futex.c
    host/hooks/lock_sites.c host/hooks/polls.c host/hooks/mappings.c)
  stackbeat_add_objects(stackbeat_heap_hook_objects host/hooks/malloc.c host/hooks/new.c
    host/hooks/allocators.c host/hooks/patching.c)
  # Otherwise the compiler reasons about the hooks as if they were the functions that they replace.
  target_compile_options(stackbeat_hook_objects PRIVATE -fno-builtin)
  target_compile_options(stackbeat_heap_hook_objects PRIVATE -fno-builtin)
  stackbeat_add_library(stackbeat_hooks hooks stackbeat-hooks SHARED
    $<TARGET_OBJECTS:stackbeat_hook_objects> $<TARGET_OBJECTS:stackbeat_heap_hook_objects>)
endif()

stackbeat_adjust_targets()
set(shared_libraries ${shared_libraries} PARENT_SCOPE)

if(STACKBEAT_COMMAND AND system MATCHES "^(linux|darwin|windows)$" AND NOT ANDROID AND NOT CYGWIN)
  add_subdirectory(cli)
endif()
