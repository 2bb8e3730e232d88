/* demangle.h: the name that people know a function by. */
#pragma once

#include "base/common.h"

/* Demangles C++ and Rust, without parameter lists or hashes, and drops the suffixes of compilers'
 * clones, so that a function's pieces group together. Other names are copied. */
void sb_demangle(const char *symbol, char *out, size_t capacity);
