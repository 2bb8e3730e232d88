# shellcheck shell=bash disable=SC2034
source tests/cross/cpus/targets.sh
on_cpu s390x-linux-gnu s390x s390x
