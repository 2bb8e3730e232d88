# shellcheck shell=bash disable=SC2034,SC2154
# The oldest compiler and C library that stackbeat is built with.
compiler=("${directory:-}/old/bin/x86_64-conda-linux-gnu-gcc")
system=Linux
cmake_options=(-DSTACKBEAT_COMMAND=ON)
is_run=yes

prepare() {
  from_conda "$directory/old" gcc_impl_linux-64=8.5 sysroot_linux-64=2.17
  # Its own settings would make every file look for libraries where it was installed.
  [[ -e $prefix/specs ]] || "${compiler[@]}" -dumpspecs | sed 's/-rpath [^ }]*//' >"$prefix/specs"
  compiler+=("-specs=$prefix/specs")
}
