file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(unit ${sources})
target_compile_definitions(unit PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(unit PRIVATE stackbeat_objects ${CRITERION_LIBRARY})
