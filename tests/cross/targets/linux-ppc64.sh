# shellcheck shell=bash disable=SC2034
source tests/cross/cpus/targets.sh
on_cpu powerpc64-linux-gnu ppc64 ppc64
