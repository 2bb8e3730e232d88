# shellcheck shell=bash disable=SC2034,SC2154
compiler=(aarch64-linux-gnu-gcc -mbranch-protection=standard -mno-outline-atomics) # those need glibc
archiver=(aarch64-linux-gnu-ar)
system=Linux
packages=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user)
cmake_options=(-DSTACKBEAT_COMMAND=ON)
is_run=yes

# As for linux-musl, with Debian's musl for this CPU.
prepare() {
  local musl=$directory/musl
  unpack "$musl" arm64 '' musl musl-dev
  ln -sf "$musl"/{,usr/}lib/aarch64-linux-musl/libc.so # or the link would take the archive
  sed -E "s,/usr/(include|lib)/aarch64-linux-musl,$musl&,g" \
    "$musl/usr/lib/aarch64-linux-musl/musl-gcc.specs" >"$prefix/specs"
  mkdir -p "$prefix/kernel"
  ln -sf /usr/aarch64-linux-gnu/include/{linux,asm,asm-generic} "$prefix/kernel"
  compiler+=("-specs=$prefix/specs" -idirafter "$prefix/kernel" "-Wl,--eh-frame-hdr")
}
