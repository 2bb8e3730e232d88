# shellcheck shell=bash disable=SC2034,SC2154
# What the targets for Linux on other CPUs share.

# on_cpu TRIPLE DEBIAN-ARCHITECTURE DIRECTORY-IN-SRC-ARCH. With clang_options, Clang builds a host too.
on_cpu() {
  compiler=("$1-gcc")
  archiver=("$1-ar")
  packages=("gcc-$1" "libc6-dev-$2-cross" qemu-user)
  system=Linux
  is_run=yes
  cpu=$3
}

finish() {
  local from=tests/cross/cpus to=$directory
  local cc=("$prefix/bin/cc" -O2 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Wall -Wextra -Werror -Wno-psabi
    -Iinclude -Isrc "-Isrc/arch/$cpu")
  local tables=(-fasynchronous-unwind-tables -fomit-frame-pointer)
  "${cc[@]}" "${tables[@]}" -c -o "$to/interrupts.o" $from/interrupts.c
  local rest=("$to/interrupts.o" "$from/load.c" "$to/libstackbeat.a" "-L$prefix/lib" -lz -lprotobuf-c
    -liberty -lm -latomic "-Wl,--wrap=sb_thread_blocked_at,-z,now")
  "${cc[@]}" "${tables[@]}" -o "$to/interrupts" "${rest[@]}"
  "${cc[@]}" -fno-asynchronous-unwind-tables -fno-unwind-tables \
    -o "$to/interrupts_without_tables" "${rest[@]}"
  [[ ! -v clang_options ]] ||
    clang "${clang_options[@]}" -O2 -D_GNU_SOURCE -o "$to/interrupts_by_clang" "${rest[@]}"
  [[ $cpu != arm ]] || "${cc[@]}" -marm -o "$to/interrupts_in_arm_code" "${rest[@]}"
  "${cc[@]}" "${tables[@]}" -fno-builtin -o "$to/features" $from/features.c "-L$to" -lstackbeat "-Wl,-rpath,$to"
  "${cc[@]}" "${tables[@]}" -o "$to/late" $from/late.c
  "${cc[@]}" "${tables[@]}" -shared -fPIC -o "$to/plugin.so" $from/plugin.c
  "${cc[@]}" -shared -fPIC -o "$to/tracer.so" tests/hosts/tracer.c
}
