# shellcheck shell=bash disable=SC2034,SC2154
source tests/cross/systems/targets.sh
over_double android linux
cmake_options+=(-DSTACKBEAT_WITH_LIBDW=OFF)
finish() { gcc -O2 -D_GNU_SOURCE tests/cross/cpus/late.c -o "$directory/late"; }
