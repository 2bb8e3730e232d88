# shellcheck shell=bash disable=SC2034,SC2154
source tests/cross/systems/targets.sh
over_double illumos generic posix.c loader.c
finish() { link_high_addresses x86_64; }
