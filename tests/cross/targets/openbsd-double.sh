# shellcheck shell=bash disable=SC2034,SC2154
source tests/cross/systems/targets.sh
over_double openbsd generic posix.c loader.c
