# shellcheck shell=bash disable=SC2034,SC2154
compiler=(aarch64-linux-gnu-gcc -mbranch-protection=standard)
archiver=(aarch64-linux-gnu-ar)
system=Linux
packages=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user)
cmake_options=(-DSTACKBEAT_COMMAND=ON)
is_run=yes

# Debian's compiler looks in its own C library before any --sysroot.
prepare() {
  from_conda "$directory/old" sysroot_linux-aarch64=2.17
  local old=$directory/old/aarch64-conda-linux-gnu/sysroot
  compiler+=("--sysroot=$old" -nostdinc -isystem "$("${compiler[@]}" -print-file-name=include)"
    -isystem "$old/usr/include" "-B$old/usr/lib64" "-L$old/usr/lib64" "-Wl,-rpath-link,$old/lib64")
}
