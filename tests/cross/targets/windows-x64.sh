# shellcheck shell=bash disable=SC2034,SC2154
compiler=(x86_64-w64-mingw32-gcc)
archiver=(x86_64-w64-mingw32-ar)
system=Windows
packages=(gcc-mingw-w64-x86-64-win32 wine wine64 clang lld llvm libnewlib-dev)
cmake_options=(-DCMAKE_RC_COMPILER=x86_64-w64-mingw32-windres -DSTACKBEAT_COMMAND=ON)
is_run=yes

prepare() {
  [[ -e $root/windows-curl/Library/bin/libcurl.dll ]] ||
    micromamba create --quiet --yes --prefix "$root/windows-curl" --platform win-64 \
      --channel conda-forge libcurl
}
