/* wrappers.h: our versions of C library functions, under names that lookup cannot divert. */
#pragma once

#include "os/linux/libc.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments form a declaration */
#define SB_DECLARE_WRAPPER(result, name, parameters, arguments) result sb_wrap_##name parameters;
SB_WRAPPED_FUNCTIONS(SB_DECLARE_WRAPPER)
