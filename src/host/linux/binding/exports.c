/* For the shared libraries: the wrappers, under the C library's names. */
#include "host/linux/wrappers.h"

#include <stdarg.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments form a declaration */
#define EXPORT(result, name, parameters, arguments)                                                \
    __attribute__((visibility("default"))) result sb_export_##name parameters __asm__(#name);      \
    result sb_export_##name parameters {                                                           \
        return sb_wrap_##name arguments;                                                           \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
SB_WRAPPED_FUNCTIONS(EXPORT)

typedef enum exec_form { BY_PATH, BY_NAME, WITH_VARIABLES } exec_form;

/* A list of arguments cannot be passed on, so these become their siblings that take an array. */
static int exec_list(exec_form form, const char *program, const char *first, va_list rest) {
    va_list copy;
    va_copy(copy, rest);
    size_t count = 1;
    for (const char *word = first; word; word = va_arg(copy, const char *)) count++;
    va_end(copy);
    /* Not malloc: the caller may be a signal handler or a vfork child. */
    char **words = __builtin_alloca(count * sizeof *words);
    words[0] = (char *)(uintptr_t)first;
    for (size_t i = 1; i < count; i++) words[i] = va_arg(rest, char *);
    if (form == WITH_VARIABLES) return sb_wrap_execve(program, words, va_arg(rest, char *const *));
    return form == BY_NAME ? sb_wrap_execvp(program, words) : sb_wrap_execv(program, words);
}

#define EXPORT_LIST_FORM(name, form)                                                               \
    __attribute__((visibility("default"))) int sb_export_##name(                                   \
        const char *program, const char *first, ...) __asm__(#name);                               \
    int sb_export_##name(const char *program, const char *first, ...) {                            \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        const int result = exec_list(form, program, first, rest);                                  \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

EXPORT_LIST_FORM(execl, BY_PATH)
EXPORT_LIST_FORM(execlp, BY_NAME)
EXPORT_LIST_FORM(execle, WITH_VARIABLES)
