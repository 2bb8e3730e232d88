# Hosts are built as production code is: optimised, and without frame pointers.
add_compile_options(-O2 -g -fomit-frame-pointer)
add_compile_definitions(_GNU_SOURCE)
include_directories(${PROJECT_SOURCE_DIR}/include)
# Bound at load, since the lazy binder needs more stack than some scenarios leave.
add_link_options(LINKER:-z,now)

add_library(host_main OBJECT host.c)
target_link_libraries(host_main PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

function(add_host name source)
  add_executable(host_${name} ${source})
  set_target_properties(host_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(host_${name} PRIVATE host_main ${ARGN})
endfunction()

foreach(name threads stacks signals process loader openssl)
  add_host(${name} ${name}.c)
endforeach()
add_executable(own_malloc own_malloc.c)
add_host(stress stress.cc)
add_host(symbols symbols.cc)
add_host(api api.c stackbeat)
add_host(api_static api.c stackbeat_static)
add_host(stress_static stress.cc stackbeat_static)

foreach(name a b)
  add_library(plugin_${name} MODULE plugin.c)
  target_compile_definitions(plugin_${name} PRIVATE PLUGIN_NAME=plugin_${name}_work)
endforeach()

add_library(tracer MODULE tracer.c)
add_library(tracer_tlsdesc MODULE tracer.c)
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  # Through a file, because clang-tidy reads these commands and does not know the option.
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/tlsdesc.specs "*cc1:\n+ -mtls-dialect=gnu2\n")
  target_compile_options(tracer_tlsdesc PRIVATE -specs=${CMAKE_CURRENT_BINARY_DIR}/tlsdesc.specs)
endif()

if(NOT STACKBEAT_SANITIZE)
  add_library(failing_allocator MODULE failing_allocator.c)
endif()
