file(GLOB page_files CONFIGURE_DEPENDS view/page/*)
add_custom_command(OUTPUT page_bytes.c
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/view/page -DOUTPUT=page_bytes.c
          -P ${PROJECT_SOURCE_DIR}/cmake/embed_page.cmake
  DEPENDS ${page_files} ${PROJECT_SOURCE_DIR}/cmake/embed_page.cmake VERBATIM)

# The fuzzer links this part too.
set(namer absent)
if(system STREQUAL linux)
  set(namer elf)
endif()
file(GLOB sources CONFIGURE_DEPENDS read/*.c shape/*.c view/*.c ${namer}/namer.c ${namer}/debuginfod.c
  origin.c stacks.c terminal.c)
stackbeat_add_objects(stackbeat_reports ${sources} page_bytes.c)
target_link_libraries(stackbeat_reports PUBLIC stackbeat_objects)

set(patterns main.c arguments.c report/*.c ${system}/*.c)
if(has_http)
  list(APPEND patterns ask/*.c)
else()
  list(APPEND patterns absent/ask.c)
endif()
if(NOT WIN32)
  list(APPEND patterns settings.c run/*.c check/*.c posix/*.c)
endif()
file(GLOB sources CONFIGURE_DEPENDS ${patterns})
stackbeat_add_objects(stackbeat_command_objects ${sources})
target_include_directories(stackbeat_command_objects SYSTEM PRIVATE ${CURL_INCLUDE_DIR})
target_link_libraries(stackbeat_command_objects PRIVATE stackbeat_proto)

add_executable(stackbeat_command)
set_target_properties(stackbeat_command PROPERTIES OUTPUT_NAME stackbeat
  RUNTIME_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}>)
target_link_libraries(stackbeat_command PRIVATE stackbeat_command_objects stackbeat_reports)
if(WIN32)
  # From an archive, without the part that starts the profiler: the command reads no variables.
  enable_language(RC)
  add_library(stackbeat_parts STATIC)
  target_link_libraries(stackbeat_parts PRIVATE stackbeat_objects)
  target_link_libraries(stackbeat_command PRIVATE stackbeat_parts)
  target_sources(stackbeat_command PRIVATE windows/$<IF:$<BOOL:${MSVC}>,utf8.manifest,manifest.rc>)
  target_link_options(stackbeat_command PRIVATE $<$<BOOL:${MSVC}>:setargv.obj>)
  # Its other files must not take the names of the DLL's.
  set_target_properties(stackbeat_command PROPERTIES
    PDB_NAME stackbeat_command ARCHIVE_OUTPUT_NAME stackbeat_command)
else()
  target_link_libraries(stackbeat_command PRIVATE stackbeat_objects)
  list(GET shared_libraries -1 with_hooks)
  file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  target_compile_definitions(stackbeat_command_objects PRIVATE
    SB_LIBRARIES_FROM_COMMAND="${to_libraries}"
    SB_LIBRARY_FILE="$<TARGET_SONAME_FILE_NAME:stackbeat_shared>"
    SB_HOOKS_FILE="$<TARGET_SONAME_FILE_NAME:${with_hooks}>")
  add_dependencies(stackbeat_command ${shared_libraries})
endif()
