# shellcheck shell=bash disable=SC2034,SC2154
source tests/cross/systems/targets.sh
compiler=(powerpc64-linux-gnu-gcc -mtraceback=full)
archiver=(powerpc64-linux-gnu-ar)
packages=(gcc-powerpc64-linux-gnu libc6-dev-ppc64-cross qemu-user)
over_double aix aix posix.c
finish() { link_high_addresses ppc64; }
