# shellcheck shell=bash disable=SC2034,SC2154
compiler=("$PWD/tests/cross/darwin/cc" aarch64)
archiver=(zig ar)
system=Darwin
packages=(lld llvm gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user)
cmake_options=(-DSTACKBEAT_COMMAND=ON)
prepare() { cp build-tools/include/libdwarf.h "$prefix/include"; }
