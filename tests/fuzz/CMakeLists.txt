# The targets are always compiled, so that they cannot rot. They are linked and run in a Clang build
# with -DSTACKBEAT_SANITIZE=fuzzer-no-link,address,undefined.
set(corpus ${CMAKE_CURRENT_BINARY_DIR}/corpus)

foreach(name unwind_tables object_file proc_text settings server_reply spool_file profile_file
             jit_files journal_file letters request)
  if(NOT STACKBEAT_SANITIZE MATCHES fuzzer)
    add_library(fuzz_${name} OBJECT ${name}.c)
    target_link_libraries(fuzz_${name} PRIVATE stackbeat_objects)
    continue()
  endif()
  add_executable(fuzz_${name} ${name}.c)
  target_link_libraries(fuzz_${name} PRIVATE stackbeat_objects stackbeat_reports)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_test(NAME fuzz_${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run $<TARGET_FILE:fuzz_${name}>
    ${corpus}/${name})
  set_tests_properties(fuzz_${name} PROPERTIES FIXTURES_REQUIRED fuzz_seeds LABELS fuzz)
endforeach()

if(STACKBEAT_SANITIZE MATCHES fuzzer)
  add_test(NAME fuzz_seeds COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-corpus ${corpus}
    $<TARGET_FILE:host_api_static> $<TARGET_FILE:host_jit_static>)
  set_tests_properties(fuzz_seeds PROPERTIES FIXTURES_SETUP fuzz_seeds)
endif()
