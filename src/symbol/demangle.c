#include "symbol/demangle.h"

#include "base/text.h"
#include "symbol/msvc_names.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#ifndef SB_WITHOUT_IBERTY
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#endif

/* The demanglers' use of the stack grows with the name. */
#define LONGEST_SYMBOL (4 * SB_KIB)
/* libiberty also keeps on it every template once for each reference to a template's parameter. */
#define MOST_TEMPLATE_COPIES 8192

typedef struct output {
    char *text;
    size_t length;
    size_t capacity;
    jmp_buf when_full;
} output;

static void append(const char *piece, size_t size, void *context) {
    output *out = context;
    size = SB_MIN(size, out->capacity - 1 - out->length);
    memcpy(out->text + out->length, piece, size);
    out->length += size;
    out->text[out->length] = '\0';
}

static void drop_clone_suffixes(char *symbol) {
    static const char *const suffixes[] = {".cold", ".part",   ".isra",     ".constprop",
                                           ".llvm", ".__uniq", ".lto_priv", ".localalias"};
    for (char *dot = strchr(symbol, '.'); dot; dot = strchr(dot + 1, '.')) {
        for (size_t i = 0; i < SB_COUNT_OF(suffixes); i++) {
            const size_t length = strlen(suffixes[i]);
            if (dot == symbol || strncmp(dot, suffixes[i], length) != 0) continue;
            if (dot[length] != '\0' && dot[length] != '.') continue;
            *dot = '\0';
            return;
        }
    }
}

/* For a C++ name that is too much for the demangler: its scopes, as far as the first template. */
static bool outline(const char *symbol, output *out) {
    if (strncmp(symbol, "_Z", 2) != 0) return false;
    const char *at = symbol + 2 + strspn(symbol + 2, "ZNLKVRO");
    out->length = 0;
    if (strncmp(at, "St", 2) == 0) append("std", 3, out);
    for (at += out->length ? 2 : 0; sb_is_digit(*at);) {
        char *name = NULL;
        const size_t length = strtoul(at, &name, 10);
        if (length > strlen(name)) return false;
        if (out->length > 0) append("::", 2, out);
        append(name, length, out);
        at = name + length;
    }
    if (out->length > 0 && *at != 'E') append(*at == 'I' ? "<...>" : "::...", 5, out);
    return out->length > 0;
}

#ifndef SB_WITHOUT_IBERTY
/* A name of a few hundred characters can stand for more than could ever be printed. */
static void append_until_full(const char *piece, size_t size, void *context) {
    output *out = context;
    append(piece, size, out);
    if (out->length + 1 == out->capacity) longjmp(out->when_full, 1);
}

static bool fits_the_stack(const char *symbol) {
    size_t templates = 0;
    size_t references = 0;
    for (; *symbol; symbol++) {
        templates += *symbol == 'I';
        references += (*symbol == 'R' || *symbol == 'O') && (symbol[1] == 'T' || symbol[1] == 'S');
    }
    return templates * references <= MOST_TEMPLATE_COPIES;
}
#endif

#if defined(SB_WITHOUT_IBERTY) && defined(SB_HAS_CXA_DEMANGLE)
char *__cxa_demangle(const char *symbol, char *buffer, size_t *size, int *status);

/* The C++ library's demangler cannot leave out the parameters, nor Rust's hash. */
static size_t length_without_signature(const char *name) {
    static const char hash[] = "::h0123456789abcdef";
    const char *close = strrchr(name, ')');
    int depth = 0;
    for (const char *at = close && !strpbrk(close, ":>") ? close : name; at > name; at--) {
        depth += (*at == ')') - (*at == '(');
        if (depth == 0) return (size_t)(at - name);
    }
    const char *last = strrchr(name, ':');
    const bool has_hash = last && last > name && strlen(last - 1) == strlen(hash) &&
                          last[1] == 'h' &&
                          strspn(last + 2, "0123456789abcdef") == strlen(last + 2);
    return has_hash ? (size_t)(last - 1 - name) : strlen(name);
}
#endif

/* The callback forms never allocate; the others exit the process when memory runs out. Rust goes
 * first, because its older scheme is also valid C++. */
static bool demangle(const char *symbol, output *out) {
#if defined(SB_WITHOUT_IBERTY) && defined(SB_HAS_CXA_DEMANGLE)
    char *whole = strlen(symbol) <= SB_KIB ? __cxa_demangle(symbol, NULL, NULL, NULL) : NULL;
    if (whole) append(whole, length_without_signature(whole), out);
    free(whole);
    return out->length > 0;
#elif defined(SB_WITHOUT_IBERTY)
    (void)symbol;
    (void)out;
    return false;
#else
    if (setjmp(out->when_full) != 0) return true;
    if (rust_demangle_callback(symbol, DMGL_NO_OPTS, append_until_full, out)) return true;
    out->length = 0;
    /* Its own limit refuses any name of over 1,024 characters. */
    const int options = DMGL_ANSI | (fits_the_stack(symbol) ? DMGL_NO_RECURSE_LIMIT : 0);
    return cplus_demangle_v3_callback(symbol, options, append_until_full, out) != 0;
#endif
}

void sb_demangle(const char *symbol, char *out, size_t capacity) {
    static const char stub_mark[] = "@plt";
    if (sb_msvc_undecorate(symbol, out, capacity)) return;
    char plain[LONGEST_SYMBOL];
    sb_format(plain, sizeof plain, "%s", symbol);
    const bool is_stub = sb_ends_with(plain, stub_mark);
    if (is_stub) plain[strlen(plain) - strlen(stub_mark)] = '\0';
    drop_clone_suffixes(plain);
    output result = {.text = out, .capacity = capacity};
    if (plain[0] != '_' ||
        !(demangle(plain, &result) || (strlen(plain) > SB_KIB && outline(plain, &result)))) {
        result.length = 0;
        append(plain, strlen(plain), &result);
    }
    if (is_stub) append(stub_mark, strlen(stub_mark), &result);
}
