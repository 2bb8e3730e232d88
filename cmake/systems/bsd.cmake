include(${CMAKE_CURRENT_LIST_DIR}/../parking_signal.cmake)

string(TOLOWER ${CMAKE_SYSTEM_NAME} kernel)
list(APPEND system_sources host/absent/registration.c os/bsd/${kernel}.c os/bsd/suspend.c
  os/bsd/sysctl.c)
set(system_definitions SB_HAS_ISSETUGID SB_HAS_PIPE2 SB_HAS_PTHREAD_ATTR_GET_NP)
if(kernel STREQUAL freebsd)
  list(APPEND system_definitions SB_HAS_PTHREAD_NP_H)
endif()
