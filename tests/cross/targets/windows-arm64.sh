# shellcheck shell=bash disable=SC2034,SC2154
compiler=("$PWD/tests/cross/windows/zig-cc" -target aarch64-windows-gnu -fno-sanitize=undefined)
archiver=(zig ar)
system=Windows
cmake_options=(-DCMAKE_RC_COMPILER=x86_64-w64-mingw32-windres)

# Real code for the tests of unwind tables.
finish() {
  from_conda "$directory/runtime" --platform win-arm64 vc14_runtime
  "$prefix/bin/cc" -w -O2 -fomit-frame-pointer -shared "$root"/sources/zlib-*/{adler32,crc32,deflate,inf*,trees,zutil}.c \
    "$root"/sources/protobuf-c-*/protobuf-c/protobuf-c.c tests/cross/cpus/plugin.c -o "$directory/optimised.dll"
}
