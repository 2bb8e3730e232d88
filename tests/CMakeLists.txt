enable_language(CXX)
set(CMAKE_CXX_STANDARD 17)

# Registers a test that says which tool it lacks. That is a skip for users, and a failure in CI.
function(add_skipped_test name missing)
  add_test(NAME ${name} COMMAND sh -c
    "echo 'SKIPPED: needs ${missing}'; [ -n \"$CI\" ] && exit 1; exit 77")
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

add_subdirectory(hosts)
add_subdirectory(unit)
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
endforeach()

find_program(GO go)
if(STACKBEAT_SANITIZE)
  set(selection -run=UnderSanitizer)
else()
  set(selection -skip=UnderSanitizer)
endif()
if(GO)
  add_test(NAME end_to_end COMMAND ${GO} test -count=1 -timeout=15m -v ${selection} .
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/e2e)
  set_tests_properties(end_to_end PROPERTIES TIMEOUT 1200
    ENVIRONMENT TEST_BUILD_DIR=${PROJECT_BINARY_DIR})
else()
  add_skipped_test(end_to_end go)
endif()
