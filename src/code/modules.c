#include "code/modules.h"

#include "code/frame.h"
#include "code/module_file.h"
#include "os/limits.h"

/* In the order in which they are asked. Each supplies sb_modules_find_NAME and
 * sb_modules_visit_NAME. It is a macro because the signal handler makes no indirect call. */
#define SOURCES(X)                                                                                 \
    X(permanent)                                                                                   \
    X(loaded)

static bool has_files;
static unsigned discoveries_seen;
static uint64_t file_limit;

const sb_module *sb_modules_find(uintptr_t address) {
    const sb_module *module = NULL;
#define FIND(source) module = module ? module : sb_modules_find_##source(address);
    SOURCES(FIND)
    return module;
}

void sb_modules_visit(sb_module_visitor *visit) {
#define VISIT(source) sb_modules_visit_##source(visit);
    SOURCES(VISIT)
}

const sb_module *sb_modules_of_frame(uint64_t frame) {
    const unsigned tag = sb_frame_tag(frame);
    return tag ? sb_modules_tagged(tag) : sb_modules_find_permanent(sb_frame_address(frame));
}

void sb_modules_refresh(void) {
    const unsigned discoveries = sb_modules_discoveries();
    if (!has_files || discoveries != discoveries_seen) sb_modules_visit(sb_module_open_file);
    has_files = true;
    discoveries_seen = discoveries;
    sb_modules_review_lacks();
}

static void make_way(sb_module *module) {
    sb_module_make_way(module, file_limit);
}

void sb_modules_make_way(void) {
    file_limit = sb_limit_on(SB_OPEN_FILES);
    sb_modules_visit(make_way);
}

void sb_modules_close_files(void) {
    sb_modules_visit(sb_module_close_file);
    has_files = false;
}

void sb_modules_forget_files(void) {
    sb_modules_visit(sb_module_forget_file);
    has_files = false;
}
