# shellcheck shell=bash disable=SC2034,SC2154
source tests/cross/cpus/targets.sh
on_cpu aarch64-linux-gnu arm64 arm64
compiler+=(-mbranch-protection=standard)
cmake_options=(-DSTACKBEAT_COMMAND=ON)
packages+=(clang lld)
clang_options=(--target=aarch64-linux-gnu -mbranch-protection=standard -fuse-ld=lld)
