foreach(name journal otlp pprof push)
  add_custom_command(
    OUTPUT ${name}.pb-c.c ${name}.pb-c.h
    COMMAND ${PROTOC_C} --c_out=. -I${CMAKE_CURRENT_SOURCE_DIR} ${name}.proto
    DEPENDS ${name}.proto)
  list(APPEND generated ${CMAKE_CURRENT_BINARY_DIR}/${name}.pb-c.c)
endforeach()

add_library(stackbeat_proto OBJECT ${generated})
set_target_properties(stackbeat_proto PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_compile_definitions(stackbeat_proto PRIVATE NDEBUG)
target_include_directories(stackbeat_proto SYSTEM PUBLIC
  ${CMAKE_CURRENT_BINARY_DIR} ${PROTOBUF_C_INCLUDE_DIR})

# Like the generated code, it goes into every library, and is not ours to keep free of warnings.
if(has_http)
  include(${PROJECT_SOURCE_DIR}/cmake/llhttp.cmake)
  stackbeat_add_llhttp(stackbeat_proto)
endif()
