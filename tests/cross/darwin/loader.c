#include "loader.h"

#include "os/memory.h"

#include <mach-o/dyld.h>
#include <mach/mach.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static mapped_image images[8];
static size_t image_count;
static dyld_notifier *on_added, *on_removed;
const char *loader_races_with;
mapped_image *loader_raced;
static uintptr_t debugger_record[8];

enum { FILE_TYPE_WORD = 3, FLAGS_WORD = 6, DYLD_HEADER_WORD = 4 };

void driver_fail(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: check failed: %s\n", file, line, condition);
    _exit(EXIT_FAILURE);
}

static void announce(dyld_notifier *notify, const mapped_image *image) {
    if (notify && image->bytes && (uintptr_t)image->bytes != debugger_record[DYLD_HEADER_WORD])
        notify((const struct mach_header *)image->bytes, 0);
}

mapped_image *loader_open(const char *path, image_role role) {
    sb_buffer file = {0};
    CHECK(image_count < SB_COUNT_OF(images) && sb_path_read_all(path, SIZE_MAX, &file) == 0);
    const size_t size = sb_align_up(file.size, SB_PROBE_SPAN);
    uint32_t *words = mmap(NULL, size + SB_MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(words, size, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
    mapped_image *image = &images[image_count++];
    *image = (mapped_image){memcpy(words, file.data, file.size), size, path};
    sb_buffer_free(&file);
    if (role == AS_DYLD) debugger_record[DYLD_HEADER_WORD] = (uintptr_t)words;
    if (role == AS_DYLD || role == AS_PROGRAM) words[FILE_TYPE_WORD] = role == AS_DYLD ? 7 : 2;
    if (role == IN_SHARED_CACHE) words[FLAGS_WORD] |= 0x80000000U;
    announce(on_added, image);
    return image;
}

void loader_close(mapped_image *image) {
    announce(on_removed, image);
    CHECK(mprotect(image->bytes, image->size, PROT_NONE) == 0);
    image->bytes = NULL;
}

/* An image that is being loaded meanwhile can be announced twice, or not at all. */
void _dyld_register_func_for_add_image(dyld_notifier *notify) {
    CHECK(on_removed != NULL);
    for (size_t i = 0; i < 2 * image_count; i++) announce(notify, &images[i % image_count]);
    if (loader_races_with && !loader_raced) loader_raced = loader_open(loader_races_with, AS_BUILT);
    on_added = notify;
}

void _dyld_register_func_for_remove_image(dyld_notifier *notify) {
    on_removed = notify;
}

int dladdr(const void *address, Dl_info *info) {
    size_t index = 0;
    while (images[index].bytes != address) CHECK(++index < image_count);
    *info = (Dl_info){.dli_fname = images[index].path};
    return 1;
}

kern_return_t task_info(mach_port_t task, unsigned flavor, task_info_t out,
                        mach_msg_type_number_t *count) {
    CHECK(task == mach_task_self() && flavor == TASK_DYLD_INFO && *count == TASK_DYLD_INFO_COUNT);
    ((task_dyld_info_data_t *)out)->all_image_info_addr = (uintptr_t)debugger_record;
    return KERN_SUCCESS;
}

const char *loader_name(const sb_module *module, uintptr_t address) {
    static sb_profile dictionary;
    sb_profile_free(&dictionary);
    sb_profile_init(&dictionary);
    sb_query query = {.address = address - module->image.bias};
    sb_lookup(module, &(sb_lookup_options){0}, &(sb_batch){&query, 1, &dictionary});
    return query.symbol ? sb_profile_string(&dictionary, query.symbol) : "?";
}

bool sb_images_can_load(void) {
    return true;
}
