# shellcheck shell=bash disable=SC2034,SC2154
# The doubles of other systems: our sources for that system, built on glibc behind a header that
# gives it that system's names and layouts, with a library that gives it that system's behaviour.
compiler=(gcc)
system=Linux

# over_double NAME BACKEND [SHARED SOURCE]...
over_double() {
  local here=$PWD/tests/cross/systems
  double_sources=("$here/$1/double.c")
  for source in "${@:3}"; do double_sources+=("$here/$source"); done
  double_headers=(-I"$here/$1" -include "$here/$1/system.h")
  cmake_options=("-DSTACKBEAT_SYSTEM=$2" "-DCMAKE_C_FLAGS=$(printf '%q ' "${double_headers[@]}")")
}

prepare() {
  "${compiler[@]}" -O2 -Wall -Wextra -Werror -DIN_DOUBLE "${double_headers[@]}" -fPIC -shared \
    "${double_sources[@]}" -o "$prefix/lib/libdouble.so"
  ar rc "$prefix/lib/libbsd.a"
  compiler+=("-L$prefix/lib" "-Wl,-rpath,$prefix/lib,--push-state,--no-as-needed,-ldouble,--pop-state")
}

# link_high_addresses DIRECTORY-IN-SRC-ARCH
link_high_addresses() {
  "$prefix/bin/cc" "${double_headers[@]}" -Isrc "-Isrc/arch/$1" tests/cross/systems/high_addresses.c \
    "$directory/libstackbeat.a" -o "$directory/high_addresses"
}
