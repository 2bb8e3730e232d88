if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  message(FATAL_ERROR "stackbeat supports Linux on x86-64")
endif()
set(arch x86_64)
set(platform_directories os/posix os/linux symbol/elf arch/${arch})

set(patterns *.c)
foreach(directory base config modules unwind sample symbol profile pipeline
                  export export/encode export/push ${platform_directories})
  list(APPEND patterns ${directory}/*.c)
endforeach()
file(GLOB sources CONFIGURE_DEPENDS ${patterns})
if(STACKBEAT_WITH_LIBDW AND LIBDW_INCLUDE_DIR)
  list(APPEND sources symbol/dwarf/handles.c symbol/dwarf/lines.c symbol/dwarf/zstd_sections.c)
else()
  list(APPEND sources symbol/dwarf/absent.c)
endif()

set(libraries ZLIB::ZLIB ${PROTOBUF_C_LIBRARY} ${IBERTY_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS}
              $<$<BOOL:${STACKBEAT_LINK_CURL}>:CURL::libcurl>)

# Tests link this to reach internal functions.
add_library(stackbeat_objects OBJECT ${sources})
set_target_properties(stackbeat_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(stackbeat_objects PUBLIC . arch/${arch} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(stackbeat_objects SYSTEM PRIVATE ${CURL_INCLUDE_DIRS}
  $<$<BOOL:${LIBDW_INCLUDE_DIR}>:${LIBDW_INCLUDE_DIR}>)
target_compile_definitions(stackbeat_objects PUBLIC _GNU_SOURCE
  PRIVATE $<$<BOOL:${STACKBEAT_LINK_CURL}>:SB_LINK_CURL>)
# No PLT: lazy binding would enter the loader from the signal handler, even in the static library.
# No jump tables: the check of the handler's call graph must be able to follow every branch.
target_compile_options(stackbeat_objects PRIVATE
  -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat=2
  -fasynchronous-unwind-tables -fno-plt -fno-jump-tables)
target_link_libraries(stackbeat_objects PUBLIC stackbeat_proto ${libraries}
  INTERFACE $<TARGET_OBJECTS:stackbeat_proto>)

set(objects $<TARGET_OBJECTS:stackbeat_objects> $<TARGET_OBJECTS:stackbeat_proto>)
add_library(stackbeat SHARED ${objects})
add_library(stackbeat_static STATIC ${objects})
foreach(target stackbeat stackbeat_static)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME stackbeat
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_include_directories(${target} INTERFACE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${target} PRIVATE ${libraries})
endforeach()
set_target_properties(stackbeat PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1)
# Never unloaded: a signal or a thread's exit may reach our code at any later time.
target_link_options(stackbeat PRIVATE
  LINKER:-z,nodelete,-z,now,-Bsymbolic-functions,--exclude-libs,ALL)
# Pulls in the constructor, so that linking alone is enough.
target_link_options(stackbeat_static INTERFACE LINKER:-u,stackbeat_start)
