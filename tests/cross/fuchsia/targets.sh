# shellcheck shell=bash disable=SC2034,SC2154
# What the Fuchsia targets share. They run from the top of the checkout, within tests/cross/build.
here=$PWD/tests/cross/fuchsia

# stub_library NAME: a library that has the symbols on its input, and nothing behind them.
stub_library() {
  sed 's/.*/void &(void) {}/' | "${compiler[@]}" -w -fno-builtin -fno-sanitize=all -shared \
    -Wl,-soname,"lib$1.so" -x c - -o "$prefix/lib/lib$1.so"
}

# prepare_for_fuchsia CPU: clang's own Fuchsia target, so with SafeStack on x86-64 and the shadow
# call stack on arm64. The SDK is stood in for by musl's headers, from which Fuchsia's descend, by
# the declarations in include/, and by libraries that have only what Fuchsia's are known to export.
# The link fails if stackbeat needs anything else.
prepare_for_fuchsia() {
  local musl=$PWD/build-zig/lib/libc/include
  compiler=(clang --target="$1-unknown-fuchsia" -nostdlibinc -nostdlib -Qunused-arguments
    -isystem "$here/include" -isystem "$musl/$1-linux-musl" -isystem "$musl/generic-musl"
    -L"$prefix/lib" "-Wl,--no-undefined,--entry=0")
  grep -v '^#' "$here/libc_symbols.txt" | tr -s ' ' '\n' | stub_library c
  grep -oh 'zx_[a-z_]*(' "$here/include/zircon/syscalls.h" | tr -d '(' | stub_library zircon
  stub_library fdio </dev/null
  compiler+=(-lc)
}

# The Fuchsia backend and all above it, built for Linux and linked with the double.
prepare_for_double() {
  compiler+=(-isystem "$here/include" -L"$prefix/lib" "-Wl,-rpath,$prefix/lib")
  local strict=(-O2 -Wall -Wextra -Wshadow -Werror -D_GNU_SOURCE -Isrc -fPIC -shared)
  "${compiler[@]}" "${strict[@]}" "$here"/{kernel,kernel_waits,linux_threads,libc_differences}.c \
    "$here/../../../src/os/posix/read_clock.c" \
    -o "$prefix/lib/libzircon.so"
  "${compiler[@]}" "${strict[@]}" -xc /dev/null -o "$prefix/lib/libfdio.so"
  "${compiler[@]}" "${strict[@]}" "$here/roots.c" tests/portable/system_posix.c \
    -o "$directory/libroots.so"
  # The double must come before the C library in each program. glibc keeps its mathematics apart.
  cmake_options=(-DSTACKBEAT_SYSTEM=fuchsia -DCMAKE_C_STANDARD_LIBRARIES=-lm
    "-DCMAKE_EXE_LINKER_FLAGS=-Wl,--no-as-needed -lzircon")
}

finish_double() {
  "${compiler[@]}" -L"$directory" -Wl,-rpath,"$directory",--no-as-needed -lroots -lstackbeat \
    -lzircon -o "$directory/roots"
}
