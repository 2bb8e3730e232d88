# shellcheck shell=bash disable=SC2034,SC2154
compiler=("$PWD/tests/cross/darwin/cc" x86_64)
archiver=(zig ar)
system=Darwin
packages=(lld llvm libc++abi1-14)
cmake_options=(-DSTACKBEAT_COMMAND=ON)
prepare() { cp build-tools/include/libdwarf.h "$prefix/include"; }
