/* For the shared libraries: the wrappers, under the C library's names. */
#include "host/linux/wrappers.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments form a declaration */
#define EXPORT(result, name, parameters, arguments)                                                \
    __attribute__((visibility("default"))) result sb_export_##name parameters __asm__(#name);      \
    result sb_export_##name parameters {                                                           \
        return sb_wrap_##name arguments;                                                           \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
SB_WRAPPED_FUNCTIONS(EXPORT)
