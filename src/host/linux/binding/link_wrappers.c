/* For the static library: the wrappers, under the names that the linker's --wrap gives them. Only
 * that option pulls this file out of the archive. */
#include "host/linux/wrappers.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments form a declaration */
#define WRAP(result, name, parameters, arguments)                                                  \
    result __real_##name parameters;                                                               \
    result __wrap_##name parameters;                                                               \
    result __wrap_##name parameters {                                                              \
        return sb_wrap_##name arguments;                                                           \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
SB_COMMON_WRAPPED_FUNCTIONS(WRAP)
SB_OPTIONAL_WRAPPED_FUNCTIONS(WRAP)

void sb_libc_linked(sb_libc_functions *functions) {
#define ASSIGN(result, name, parameters, arguments) functions->name = __real_##name;
    SB_COMMON_WRAPPED_FUNCTIONS(ASSIGN)
}
