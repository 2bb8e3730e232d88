# What the generic and the AIX backend have in common: threads that register, and whatever the C
# library has beyond POSIX. Leaves CMake's checks set up for that library.

include(${CMAKE_CURRENT_LIST_DIR}/parking_signal.cmake)
include(CheckIncludeFiles)
include(CheckSymbolExists)

option(STACKBEAT_EXTENSIONS "Use what the C library has beyond POSIX, such as thread names" ON)

list(APPEND system_sources os/generic/*.c os/posix/word_wait.c)
# Each C library's way of declaring all that it has.
set(system_definitions _GNU_SOURCE __EXTENSIONS__ _QNX_SOURCE _ALL_SOURCE _FILE_OFFSET_BITS=64)

find_package(Threads REQUIRED)
set(CMAKE_REQUIRED_LIBRARIES Threads::Threads ${CMAKE_DL_LIBS})
list(TRANSFORM system_definitions PREPEND -D OUTPUT_VARIABLE CMAKE_REQUIRED_DEFINITIONS)

check_symbol_exists(pthread_getcpuclockid "pthread.h;time.h" STACKBEAT_HAS_THREAD_CLOCKS)
check_symbol_exists(thr_self "procfs.h;thread.h" STACKBEAT_HAS_THREADS_IN_PROC)
if(NOT STACKBEAT_HAS_THREAD_CLOCKS AND STACKBEAT_HAS_THREADS_IN_PROC)
  list(TRANSFORM system_sources REPLACE posix/own_clock illumos/own_clock)
elseif(NOT STACKBEAT_HAS_THREAD_CLOCKS)
  message(FATAL_ERROR "stackbeat cannot be built for ${CMAKE_SYSTEM_NAME}: it weighs samples by "
                      "threads' CPU clocks, which needs pthread_getcpuclockid")
endif()

set(headers pthread.h semaphore.h signal.h unistd.h)
if(STACKBEAT_EXTENSIONS)
  check_include_files("pthread.h;pthread_np.h" STACKBEAT_HAS_PTHREAD_NP_H)
  if(STACKBEAT_HAS_PTHREAD_NP_H)
    list(APPEND headers pthread_np.h)
    list(APPEND system_definitions SB_HAS_PTHREAD_NP_H)
  endif()
  foreach(function issetugid pipe2 sem_clockwait pthread_attr_get_np pthread_getattr_np
                   pthread_stackseg_np pthread_getname_np pthread_get_name_np pthread_setname_np
                   pthread_set_name_np)
    string(TOUPPER ${function} name)
    check_symbol_exists(${function} "${headers}" STACKBEAT_HAS_${name})
    if(STACKBEAT_HAS_${name})
      list(APPEND system_definitions SB_HAS_${name})
    endif()
  endforeach()
endif()
