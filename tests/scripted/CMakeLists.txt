# The product's own objects, with the calls that reach time, threads, the network and the disk
# redirected by the linker to the scripts here. The product needs no seam for it.
set(scripts clock.c disk.c engine.c heap.c server.c stage.c)
file(GLOB tests CONFIGURE_DEPENDS *_test.c)
add_executable(scripted ${scripts} ${tests})
target_link_libraries(scripted PRIVATE stackbeat_objects ${CRITERION_LIBRARY})

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scripts})
foreach(script IN LISTS scripts)
  file(READ ${script} text)
  string(REGEX MATCHALL "__wrap_[a-z_]+" wraps "${text}")
  list(TRANSFORM wraps REPLACE "__wrap_" "LINKER:--wrap=")
  target_link_options(scripted PRIVATE ${wraps})
endforeach()
target_compile_definitions(scripted PRIVATE ARCHITECTURE="${PROJECT_SOURCE_DIR}/docs/architecture.md")
