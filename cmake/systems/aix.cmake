include(CMakePushCheckState)

set(elf_sources "")
set(elf_link_options "")
cmake_push_check_state()
include(${CMAKE_CURRENT_LIST_DIR}/../registered_threads.cmake)
cmake_pop_check_state()
list(REMOVE_ITEM system_sources os/absent/loader_state.c os/posix/own_library.c)
list(APPEND system_sources os/aix/*.c host/aix/*.c object/xcoff/*.c symbol/xcoff/*.c)
list(APPEND system_libraries bsd) # for flock
set(system_options "")
