# The host for the tests that every system runs. Built as production code is: optimised, and
# without frame pointers.
find_package(Threads REQUIRED)
add_executable(portable host.c $<IF:$<BOOL:${WIN32}>,system_windows.c,system_posix.c>)
set_target_properties(portable PROPERTIES RUNTIME_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}>)
target_link_libraries(portable PRIVATE stackbeat_shared Threads::Threads)
target_compile_definitions(portable PRIVATE ${system_definitions})
if(NOT MSVC)
  target_compile_options(portable PRIVATE -O2 -g -fasynchronous-unwind-tables
    $<$<NOT:$<BOOL:${APPLE}>>:-fomit-frame-pointer>)
endif()
