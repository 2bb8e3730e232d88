# What scripts/bench runs. Built as production code is: optimised, and without frame pointers.
enable_language(CXX)
add_compile_options(-O2 -g -fomit-frame-pointer)
add_compile_definitions(_GNU_SOURCE)
link_libraries(Threads::Threads ${CMAKE_DL_LIBS})

add_library(call_graph OBJECT call_graph.c)
add_executable(load hosts/load.c $<TARGET_OBJECTS:call_graph>)
add_executable(regressing hosts/regressing.c)
add_library(module MODULE hosts/module.c)
add_library(probe MODULE probe.c)
add_library(floor MODULE peers/floor.c)
add_library(threads_alone MODULE peers/threads_alone.c)

add_executable(bench_hooks hooks.c)
target_link_libraries(bench_hooks PRIVATE stackbeat_hooks)
add_executable(bench_labels labels.c)
target_link_libraries(bench_labels PRIVATE stackbeat_shared)
add_executable(bench_ring ring.c $<TARGET_OBJECTS:call_graph>)
target_link_libraries(bench_ring PRIVATE stackbeat_objects)
add_library(switch MODULE switch.c)
target_link_libraries(switch PRIVATE stackbeat_shared)
set(programs switch load regressing module probe floor threads_alone bench_hooks bench_labels bench_ring)

find_library(UNWIND_LIBRARY unwind)
if(UNWIND_LIBRARY)
  add_executable(bench_unwind unwind.c $<TARGET_OBJECTS:call_graph>)
  target_link_libraries(bench_unwind PRIVATE stackbeat_shared ${UNWIND_LIBRARY})
  list(APPEND programs bench_unwind)
endif()

add_executable(load_with_frame_pointers hosts/load.c call_graph.c)
target_compile_options(load_with_frame_pointers PRIVATE -fno-omit-frame-pointer)
add_library(debug_unit OBJECT hosts/debug_unit.cc)

# Only "--target benchmarks" builds them.
set_target_properties(${programs} call_graph load_with_frame_pointers debug_unit
  PROPERTIES EXCLUDE_FROM_ALL ON)
add_custom_target(benchmarks DEPENDS ${programs} load_with_frame_pointers debug_unit stackbeat_shared
  stackbeat_hooks stackbeat_command)
