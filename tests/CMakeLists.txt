enable_language(CXX)
set(CMAKE_CXX_STANDARD 17)

# Registers a test that says which tool it lacks. That is a skip for users, and a failure in CI.
function(add_skipped_test name missing)
  add_test(NAME ${name} COMMAND sh -c
    "echo 'SKIPPED: needs ${missing}'; [ -n \"$CI\" ] && exit 1; exit 77")
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS "quick;sanitizer")
endfunction()

add_subdirectory(hosts)
find_library(CRITERION_LIBRARY criterion)
if(NOT CRITERION_LIBRARY)
  add_skipped_test(unit libcriterion-dev)
elseif(STACKBEAT_SANITIZE MATCHES "^(address.*)?$") # Criterion's runner does not work under TSan.
  set(criterion_programs unit scripted)
  add_subdirectory(unit)
  add_subdirectory(scripted)
endif()
stackbeat_require(has_http node-llhttp)
add_subdirectory(fuzz)

# Each linker writes its stubs differently, and only GNU ld gives them unwind tables.
include(CheckLinkerFlag)
foreach(linker bfd lld mold)
  check_linker_flag(C -fuse-ld=${linker} have_${linker})
  if(STACKBEAT_SANITIZE)
    break()
  elseif(NOT have_${linker})
    add_skipped_test(single_step_${linker} ${linker})
    continue()
  endif()
  add_executable(single_step_${linker} oracle/single_step.c)
  target_link_libraries(single_step_${linker} PRIVATE stackbeat_objects m)
  target_link_options(single_step_${linker} PRIVATE -fuse-ld=${linker} LINKER:-z,lazy)
  add_test(NAME single_step_${linker} COMMAND single_step_${linker} $<TARGET_FILE:plugin_a>)
  set_tests_properties(single_step_${linker} PROPERTIES LABELS quick)
endforeach()

# Not part of "all", since it downloads Go modules.
find_program(GO go)
if(GO)
  file(GLOB sources CONFIGURE_DEPENDS e2e/*.go e2e/go.*)
  add_test(NAME deploy COMMAND ${GO} test -count=1 -v
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/deploy)
  set_tests_properties(deploy PROPERTIES LABELS packages)
  set(driver ${CMAKE_CURRENT_BINARY_DIR}/driver)
  add_custom_command(OUTPUT ${driver} DEPENDS ${sources} COMMENT "Building the end-to-end tests"
    COMMAND ${GO} test -c -vet=off -tags cross,packages -o ${driver} .
    COMMAND ${CMAKE_COMMAND} -E touch ${driver}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/e2e USES_TERMINAL)
else()
  add_skipped_test(end_to_end go)
endif()
add_custom_target(test_driver DEPENDS ${driver})

configure_file(discover.cmake discover.cmake @ONLY)
set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_BINARY_DIR}/discover.cmake)
