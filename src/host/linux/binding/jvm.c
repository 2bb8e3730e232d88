/* For the shared libraries: a JVM's agent, loaded with -agentpath, that names compiled methods as
 * they come. The JVM's interfaces are tables of functions, whose positions never change. */
#include "code/jit/jit.h"
#include "stackbeat.h"

#include <string.h>

typedef void (*any_function)(void);
typedef const any_function *const *jvm_interface;

enum { GET_ENVIRONMENT = 6, TOOLS_1_0 = 0x30010000 };
enum {
    SET_NOTIFICATION = 1,
    DEALLOCATE = 46,
    GET_CLASS_SIGNATURE = 47,
    GET_METHOD_NAME = 63,
    GET_METHOD_CLASS = 64,
    SET_CALLBACKS = 121,
    ADD_CAPABILITIES = 141
};
enum { FIRST_EVENT = 50, METHOD_LOADED = 68, STUB_GENERATED = 70 };

typedef struct capabilities {
    unsigned before : 27, reports_compiled_methods : 1, after : 4;
    unsigned more[3];
} capabilities;

#define CALL(interface, position, ...)                                                             \
    ((int32_t(*)(jvm_interface, __VA_ARGS__))(*(interface))[position])

/* From Ljava/util/HashMap; and get, to java.util.HashMap.get. */
static void join(const char *signature, const char *method, char *out, size_t capacity) {
    const int length = (int)strcspn(signature + (signature[0] == 'L'), ";");
    sb_format(out, capacity, "%.*s.%s", length, signature + (signature[0] == 'L'), method);
    for (char *slash = out; (slash = strchr(slash, '/'));) *slash = '.';
}

/* Its unloading needs no notice: whatever runs there next is announced in its turn. */
static void on_method(jvm_interface tools, void *method, int32_t size, const void *code) {
    void *holder = NULL;
    char *signature = NULL;
    char *name = NULL;
    if (CALL(tools, GET_METHOD_NAME, void *, char **, char **, char **)(tools, method, &name, NULL,
                                                                        NULL) == 0 &&
        CALL(tools, GET_METHOD_CLASS, void *, void **)(tools, method, &holder) == 0 &&
        CALL(tools, GET_CLASS_SIGNATURE, void *, char **, char **)(tools, holder, &signature,
                                                                   NULL) == 0) {
        char joined[SB_JIT_LONGEST_NAME + 1];
        join(signature, name, joined, sizeof joined);
        if (size > 0) stackbeat_code_name(code, (size_t)size, joined);
    }
    CALL(tools, DEALLOCATE, char *)(tools, signature);
    CALL(tools, DEALLOCATE, char *)(tools, name);
}

static void on_stub(jvm_interface tools, const char *name, const void *code, int32_t size) {
    (void)tools;
    if (size > 0 && name && name[0]) stackbeat_code_name(code, (size_t)size, name);
}

/* A failure is not passed on, since the JVM would then refuse to start. */
__attribute__((visibility("default"))) int32_t
sb_agent_load(jvm_interface machine) __asm__("Agent_OnLoad");
int32_t sb_agent_load(jvm_interface machine) {
    const any_function callbacks[] = {[METHOD_LOADED - FIRST_EVENT] = (any_function)on_method,
                                      [STUB_GENERATED - FIRST_EVENT] = (any_function)on_stub};
    const capabilities wanted = {.reports_compiled_methods = 1};
    jvm_interface tools = NULL;
    if (CALL(machine, GET_ENVIRONMENT, jvm_interface *, int32_t)(machine, &tools, TOOLS_1_0) != 0 ||
        CALL(tools, ADD_CAPABILITIES, const capabilities *)(tools, &wanted) != 0 ||
        CALL(tools, SET_CALLBACKS, const void *, int32_t)(tools, callbacks, sizeof callbacks) != 0)
        return 0;
    CALL(tools, SET_NOTIFICATION, int32_t, int32_t, void *, ...)(tools, 1, METHOD_LOADED, NULL);
    CALL(tools, SET_NOTIFICATION, int32_t, int32_t, void *, ...)(tools, 1, STUB_GENERATED, NULL);
    return 0;
}
