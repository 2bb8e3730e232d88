# shellcheck shell=bash disable=SC2034
compiler=(zig cc -target x86_64-freebsd -fno-sanitize=undefined)
archiver=(zig ar)
system=FreeBSD
