# shellcheck shell=bash disable=SC2034
compiler=(zig cc -target x86_64-netbsd -fno-sanitize=undefined)
archiver=(zig ar)
system=NetBSD
