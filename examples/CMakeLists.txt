# These two do not link stackbeat: "stackbeat run" preloads it.
add_executable(word_service word_service.c)
target_link_libraries(word_service PRIVATE Threads::Threads)

add_executable(troubled_service troubled_service.c)
target_link_libraries(troubled_service PRIVATE Threads::Threads)

add_executable(shop_service shop_service.c)
target_link_libraries(shop_service PRIVATE stackbeat::stackbeat)

# The library itself needs no C++ compiler.
if(BUILD_TESTING)
  enable_language(CXX)
  add_executable(scoped_labels scoped_labels.cc)
  target_link_libraries(scoped_labels PRIVATE stackbeat::stackbeat Threads::Threads)
endif()
