# shellcheck shell=bash disable=SC2034
source tests/cross/cpus/targets.sh
on_cpu mips64el-linux-gnuabi64 mips64el mips
