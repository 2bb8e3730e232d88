# Works out the CPU and the system, and includes the system's file, which sets:
#   system_sources       patterns below src/
#   system_libraries     to link
#   system_definitions   for the preprocessor
#   system_options       for the compiler
#   system_link_options  for a shared library
#   stackbeat_adjust_targets(), if the one below will not do; it runs once the targets exist
#   system_drops_unneeded  whether its linkers may run with --as-needed
#   system_has_hooks     whether libstackbeat-hooks is built
#   system_has_dwarf     whether lines may come from libdw

include(CheckCSourceCompiles)

if(CMAKE_SYSTEM_NAME STREQUAL OS390)
  message(FATAL_ERROR "stackbeat has no port to z/OS; docs/platforms.md says what one needs")
endif()

# The compiler knows better than CMAKE_SYSTEM_PROCESSOR, which ignores -m32 and -arch.
set(cpu_tests
  "x86_64:defined __x86_64__ || (defined _M_X64 && !defined _M_ARM64EC)"
  "arm64:defined __aarch64__ || defined _M_ARM64"
  "x86:defined __i386__ || defined _M_IX86"
  "arm:defined __arm__"
  "riscv64:defined __riscv && __riscv_xlen == 64"
  "mips:defined __mips__"
  "ppc64:defined __powerpc64__ || (defined _AIX && defined __64BIT__)"
  "s390x:defined __s390x__ && defined __linux__")
set(CMAKE_REQUIRED_QUIET ON)
foreach(test IN LISTS cpu_tests)
  string(REGEX MATCH "([^:]*):(.*)" test "${test}")
  set(name ${CMAKE_MATCH_1})
  check_c_source_compiles("#if !(${CMAKE_MATCH_2})\n#error\n#endif\nint main(void) { return 0; }"
    STACKBEAT_CPU_IS_${name})
  if(STACKBEAT_CPU_IS_${name})
    set(arch ${name})
    break()
  endif()
endforeach()
if(NOT arch OR NOT EXISTS ${PROJECT_SOURCE_DIR}/src/arch/${arch})
  message(FATAL_ERROR "stackbeat does not support this CPU (${CMAKE_SYSTEM_PROCESSOR})")
endif()

set(STACKBEAT_SYSTEM "" CACHE STRING "The backend in cmake/systems, if not the system's own")
# On NetBSD the generic backend's wait could deadlock a signal handler.
if(STACKBEAT_SYSTEM AND NOT CMAKE_SYSTEM_NAME STREQUAL NetBSD)
  set(system ${STACKBEAT_SYSTEM})
elseif(CMAKE_SYSTEM_NAME MATCHES "^(Linux|Android)$")
  set(system linux)
elseif(CMAKE_SYSTEM_NAME MATCHES "^(FreeBSD|NetBSD)$")
  set(system bsd)
elseif(CMAKE_SYSTEM_NAME MATCHES "^(Windows|Darwin|Fuchsia|AIX)$")
  string(TOLOWER ${CMAKE_SYSTEM_NAME} system)
elseif(CYGWIN)
  set(system windows)
else()
  set(system generic)
endif()

# What most systems' lists begin with.
set(posix_sources os/posix/clock.c os/posix/directory.c os/posix/file.c host/posix/events.c
  os/posix/host_name.c os/posix/library.c os/posix/own_library.c os/posix/pages.c os/posix/signal_names.c
  os/posix/read_clock.c os/posix/spawn.c os/posix/stderr.c)
set(elf_sources os/elf/*.c host/elf/*.c symbol/elf/*.c object/elf/*.c)
set(suspend_only_sources sample/listed/*.c engine/suspend/only_engine.c os/absent/container.c
  os/absent/helpers.c os/absent/limits.c os/absent/parcel.c os/absent/code_copy.c
  os/absent/jit_files.c os/absent/kept_file.c os/absent/family.c os/absent/residence.c host/absent/wrappers.c
  host/absent/hooks.c)
# Never unloaded: a signal or a thread's exit may reach our code at any later time.
set(elf_link_options LINKER:-z,nodelete,-z,now)

function(stackbeat_adjust_targets)
  # Pulls in the constructor, so that linking alone is enough.
  target_link_options(stackbeat_static INTERFACE LINKER:-u,stackbeat_start)
endfunction()

include(${CMAKE_CURRENT_LIST_DIR}/systems/${system}.cmake)
