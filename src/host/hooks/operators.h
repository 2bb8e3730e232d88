/* operators.h: the forms of C++'s new and delete. Each takes up to three words, so one C signature
 * serves all. */
#pragma once

#include "base/common.h"

typedef void *sb_any_operator(uintptr_t first, uintptr_t second, uintptr_t third);

/* X(mangled name, whether it takes an alignment) */
#define SB_NEW_FORMS(X)                                                                            \
    X(_Znwm, false)                                                                                \
    X(_Znam, false)                                                                                \
    X(_ZnwmRKSt9nothrow_t, false)                                                                  \
    X(_ZnamRKSt9nothrow_t, false)                                                                  \
    X(_ZnwmSt11align_val_t, true)                                                                  \
    X(_ZnamSt11align_val_t, true)                                                                  \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t, true)                                                    \
    X(_ZnamSt11align_val_tRKSt9nothrow_t, true)

#define SB_DELETE_FORMS(X)                                                                         \
    X(_ZdlPv, false)                                                                               \
    X(_ZdaPv, false)                                                                               \
    X(_ZdlPvm, false)                                                                              \
    X(_ZdaPvm, false)                                                                              \
    X(_ZdlPvRKSt9nothrow_t, false)                                                                 \
    X(_ZdaPvRKSt9nothrow_t, false)                                                                 \
    X(_ZdlPvSt11align_val_t, true)                                                                 \
    X(_ZdaPvSt11align_val_t, true)                                                                 \
    X(_ZdlPvmSt11align_val_t, true)                                                                \
    X(_ZdaPvmSt11align_val_t, true)                                                                \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t, true)                                                   \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t, true)
