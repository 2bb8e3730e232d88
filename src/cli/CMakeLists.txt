file(GLOB page_files CONFIGURE_DEPENDS view/page/*)
add_custom_command(OUTPUT page_bytes.c
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/view/page -DOUTPUT=page_bytes.c
          -P ${PROJECT_SOURCE_DIR}/cmake/embed_page.cmake
  DEPENDS ${page_files} ${PROJECT_SOURCE_DIR}/cmake/embed_page.cmake VERBATIM)

# The fuzzer links this part too.
file(GLOB sources CONFIGURE_DEPENDS read/*.c view/*.c stacks.c terminal.c)
stackbeat_add_objects(stackbeat_reports ${sources} page_bytes.c)
target_link_libraries(stackbeat_reports PUBLIC stackbeat_objects)

file(GLOB sources CONFIGURE_DEPENDS main.c arguments.c settings.c report.c run/*.c check/*.c
  ${system}/*.c)
stackbeat_add_objects(stackbeat_command_objects ${sources})
target_include_directories(stackbeat_command_objects SYSTEM PRIVATE ${CURL_INCLUDE_DIR})
file(RELATIVE_PATH libraries_from_command ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(stackbeat_command_objects PRIVATE
  SB_LIBRARIES_FROM_COMMAND="${libraries_from_command}")

add_executable(stackbeat_command)
set_target_properties(stackbeat_command PROPERTIES OUTPUT_NAME stackbeat
  RUNTIME_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}>)
target_link_libraries(stackbeat_command PRIVATE
  stackbeat_command_objects stackbeat_reports stackbeat_objects)
add_dependencies(stackbeat_command ${shared_libraries})
