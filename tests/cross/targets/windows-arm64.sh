# shellcheck shell=bash disable=SC2034,SC2154
compiler=("$PWD/tests/cross/windows/zig-cc" -target aarch64-windows-gnu -fno-sanitize=undefined)
archiver=(zig ar)
system=Windows
cmake_options=(-DCMAKE_RC_COMPILER=x86_64-w64-mingw32-windres)

# Real code for the tests of unwind tables: from Microsoft's compiler, and optimised by Clang.
finish() {
  [[ -e $directory/wheel/PIL ]] || python3 -m pip install --quiet --root-user-action=ignore --no-deps --no-compile \
    --platform win_arm64 --python-version 3.12 --only-binary :all: --target "$directory/wheel" pillow==11.3.0
  "$prefix/bin/cc" -w -O2 -fomit-frame-pointer -shared "$root"/sources/zlib-*/{adler32,crc32,deflate,inf*,trees,zutil}.c \
    "$root"/sources/protobuf-c-*/protobuf-c/protobuf-c.c tests/cross/cpus/plugin.c -o "$directory/optimised.dll"
}
