# shellcheck shell=bash disable=SC2034
source tests/cross/cpus/targets.sh
on_cpu powerpc64le-linux-gnu ppc64el ppc64
packages+=(clang)
clang_options=(--target=powerpc64le-linux-gnu)
