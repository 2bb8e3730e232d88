/* dyld's images. Its own list cannot be read while it changes, so its notifications keep one here.
 * Our threads therefore never enter dyld, whose locks a host thread may hold while it waits for
 * them, as it does when dlopen runs our constructor. */
#include "os/images.h"

#include "base/counters.h"
#include "base/sync.h"
#include "object/macho/macho_file.h"

#include <dlfcn.h>
#include <mach-o/dyld.h>
#include <mach/mach.h>
#include <pthread.h>
#include <string.h>

#define MAX_IMAGES 8192

typedef struct entry {
    uintptr_t header;
    uintptr_t end; /* of its code */
    const char *path;
} entry;

/* dyld unmaps an image, and frees its path, only after on_removed has had this lock. */
static sb_mutex lock;
static entry entries[MAX_IMAGES];
static size_t entry_count;
static _Atomic uint64_t generation;

static bool parse(uintptr_t header, sb_macho *out) {
    const void *bytes = (const void *)header;
    return sb_macho_parse(bytes, sb_macho_size(bytes), header, out);
}

static entry *entry_holding(uintptr_t address) {
    for (entry *at = entries; at < entries + entry_count; at++)
        if (address >= at->header && address < at->end) return at;
    return NULL;
}

static void add(uintptr_t header, const char *path) {
    sb_macho macho;
    if (!parse(header, &macho)) return;
    sb_mutex_lock(&lock);
    const bool has_room = entry_count < MAX_IMAGES;
    if (has_room && !entry_holding(header))
        entries[entry_count++] = (entry){header, header + macho.text.size, path ? path : ""};
    generation++;
    sb_mutex_unlock(&lock);
    if (!has_room) sb_count_shortage("frames in a library have no names");
}

static void on_added(const struct mach_header *header, intptr_t slide) {
    (void)slide;
    Dl_info info;
    add((uintptr_t)header, dladdr(header, &info) ? info.dli_fname : NULL);
}

static void on_removed(const struct mach_header *header, intptr_t slide) {
    (void)slide;
    sb_mutex_lock(&lock);
    entry *found = entry_holding((uintptr_t)header);
    if (found) *found = entries[--entry_count];
    sb_mutex_unlock(&lock);
}

/* dyld tells only debuggers of itself. This is how its record for them has begun since 2009. */
typedef struct debugger_record {
    uint32_t version, image_count;
    uintptr_t images, notifier;
    bool is_detached, is_initialized;
    uintptr_t dyld_header;
} debugger_record;

static void add_dyld(void) {
    task_dyld_info_data_t info;
    mach_msg_type_number_t count = TASK_DYLD_INFO_COUNT;
    if (task_info(mach_task_self(), TASK_DYLD_INFO, (task_info_t)&info, &count) != KERN_SUCCESS)
        return;
    const debugger_record *record = (const debugger_record *)info.all_image_info_addr;
    if (record && record->dyld_header) add(record->dyld_header, "/usr/lib/dyld");
}

static void reset_lock(void) {
    sb_mutex_reset(&lock);
}

static void watch(void) {
    /* Even if the profiler never starts: a child's dlopen must not find the lock held. */
    pthread_atfork(NULL, NULL, reset_lock);
    add_dyld();
    _dyld_register_func_for_remove_image(on_removed);
    _dyld_register_func_for_add_image(on_added);
    /* dyld announces the images that it has and only then takes the function on, so one that is
     * loaded in between is announced only by a second request. */
    _dyld_register_func_for_add_image(on_added);
}

static sb_unwind_tables tables_of(const sb_macho *macho) {
    const sb_macho_range compact = macho->unwind_info;
    const sb_macho_range dwarf = macho->eh_frame.size > 0 ? macho->eh_frame : compact;
    return (sb_unwind_tables){.start = SB_MIN(compact.start, dwarf.start),
                              .end = SB_MAX(compact.start + compact.size, dwarf.start + dwarf.size),
                              .native = compact.start,
                              .native_size = compact.size,
                              .eh_frame = macho->eh_frame.start,
                              .base = macho->text.start};
}

static void describe(const entry *listed, const sb_macho *macho, sb_image_visitor *visit,
                     void *context) {
    sb_image image = {.path = listed->path,
                      .bias = macho->slide,
                      .start = listed->header,
                      .end = listed->end,
                      .segments = {{listed->header, listed->end, 0}},
                      .segment_count = 1,
                      .build_id_size = macho->uuid.size,
                      .witnesses = {{.address = macho->witness}},
                      .is_program = macho->is_program};
    if (macho->unwind_info.size > 0) image.tables = tables_of(macho);
    image.tables.base = listed->header;
    if (macho->uuid.size > 0)
        memcpy(image.build_id, (const void *)macho->uuid.start, macho->uuid.size);
    memcpy(&image.witnesses[0].value, (const void *)macho->witness, sizeof(uint32_t));
    visit(context, &image);
}

static void visit_permanent(bool programs, sb_image_visitor *visit, void *context) {
    for (const entry *at = entries; at < entries + entry_count; at++) {
        sb_macho macho;
        if (parse(at->header, &macho) && macho.is_permanent && macho.is_program == programs)
            describe(at, &macho, visit, context);
    }
}

void sb_images_visit_permanent(sb_image_visitor *visit, void *context) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch);
    sb_mutex_lock(&lock);
    visit_permanent(true, visit, context);
    visit_permanent(false, visit, context);
    sb_mutex_unlock(&lock);
}

void sb_images_visit_at(uintptr_t address, sb_image_visitor *visit, void *context) {
    sb_macho macho;
    sb_mutex_lock(&lock);
    const entry *found = entry_holding(address);
    if (found && parse(found->header, &macho)) describe(found, &macho, visit, context);
    sb_mutex_unlock(&lock);
}

uint64_t sb_images_generation(void) {
    return generation;
}
