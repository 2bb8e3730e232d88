/* The modules that the kernel has loaded. Asking it takes no lock of the host's. */
#include "os/images.h"

#include "arch/registers.h"
#include "base/hash.h"
#include "base/text.h"
#include "os/library.h"
#include "os/memory.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ldr.h>

#define FIRST_LIST_SIZE (64 * SB_KIB)
#define LARGEST_LIST (16 * SB_MIB)
#define LINK_TIME_AT 4 /* in the file's header, with which a module's text begins */

typedef bool selector(const struct ld_info *info, bool is_program, void *wanted);

static void describe(const struct ld_info *info, bool is_program, sb_image_visitor *visit,
                     void *context) {
    /* A library is usually a member of an archive, whose name the member's follows. */
    const char *file = (const char *)info + offsetof(struct ld_info, ldinfo_filename);
    const char *member = file + strlen(file) + 1;
    char path[SB_PATH_MAX];
    sb_format(path, sizeof path, member[0] ? "%s(%s)" : "%s%s", file, member);
    const uintptr_t start = (uintptr_t)info->ldinfo_textorg;
    const uintptr_t end = start + info->ldinfo_textsize;
    sb_image image = {.path = path,
                      .bias = start,
                      .start = start,
                      .end = end,
                      .segments = {{start, end, 0}},
                      .segment_count = 1,
                      .witnesses = {{.address = start + LINK_TIME_AT}},
                      .is_program = is_program,
                      .leave_file_closed = true};
    sb_witness *witness = image.witnesses;
    if (sb_memory_copy(&witness->value, witness->address, sizeof witness->value) > 0)
        visit(context, &image);
}

/* The program comes first. */
static void visit_selected(selector *selects, void *wanted, sb_image_visitor *visit,
                           void *context) {
    size_t size = FIRST_LIST_SIZE;
    char *list = sb_pages_alloc(size);
    while (list && loadquery(L_GETINFO, list, (unsigned)size) < 0) {
        const bool may_grow = errno == ENOMEM && size < LARGEST_LIST;
        sb_pages_free(list, size);
        size *= 2;
        list = may_grow ? sb_pages_alloc(size) : NULL;
    }
    for (const char *at = list; at;) {
        const struct ld_info *info = (const void *)at;
        if (selects(info, at == list, wanted)) describe(info, at == list, visit, context);
        at = info->ldinfo_next ? at + info->ldinfo_next : NULL;
    }
    sb_pages_free(list, size);
}

static bool holds(const struct ld_info *info, bool is_program, void *address) {
    (void)is_program;
    return (uintptr_t)address - (uintptr_t)info->ldinfo_textorg < info->ldinfo_textsize;
}

static bool is_ours(const struct ld_info *info, bool is_program, void *unused) {
    (void)unused;
    return holds(info, is_program, (void *)sb_function_code((uintptr_t)is_ours));
}

/* The list does not say which of the others came with the program. */
static bool is_permanent(const struct ld_info *info, bool is_program, void *unused) {
    return is_program || is_ours(info, false, unused) ||
           holds(info, false, (void *)sb_function_code((uintptr_t)getenv));
}

void sb_images_visit_permanent(sb_image_visitor *visit, void *context) {
    visit_selected(is_permanent, NULL, visit, context);
}

void sb_images_visit_at(uintptr_t address, sb_image_visitor *visit, void *context) {
    visit_selected(holds, (void *)address, visit, context);
}

static bool mix_in(const struct ld_info *info, bool is_program, void *generation) {
    (void)is_program;
    *(uint64_t *)generation = sb_hash_mix(*(uint64_t *)generation, (uintptr_t)info->ldinfo_textorg);
    return false;
}

uint64_t sb_images_generation(void) {
    uint64_t generation = 0;
    visit_selected(mix_in, &generation, NULL, NULL);
    return generation;
}

static void copy_name(void *out, const sb_image *image) {
    if (image->is_program) sb_format(out, SB_PATH_MAX, "%s", image->path);
}

void sb_images_program_name(char out[SB_PATH_MAX]) {
    sb_images_visit_permanent(copy_name, out);
}

bool sb_images_can_load(void) {
    return true;
}

/* Each module is bound to the library that it was linked with. */
bool sb_library_is_shadowed(void) {
    return false;
}

static void pin(void *unused, const sb_image *image) {
    (void)unused;
    if (!image->is_program && !dlopen(image->path, RTLD_NOW | RTLD_MEMBER)) dlerror();
}

void sb_library_pin_self(void) {
    visit_selected(is_ours, NULL, pin, NULL);
}
