#include "code/jit/copies.h"

#include "base/text.h"
#include "code/module_file.h"
#include "code/modules.h"

#include <string.h>

static struct copy { uintptr_t start, size, original; } copies[8];
static size_t count;

static const sb_segment *noted_place;
static const char *noted_name;

static void compare_with(sb_module *module) {
    if (strcmp(sb_base_name(sb_module_path(module)), noted_name) != 0) return;
    const uintptr_t size = noted_place->end - noted_place->start;
    for (size_t i = 0; i < module->image.segment_count && count < SB_COUNT_OF(copies); i++) {
        const sb_segment *segment = &module->image.segments[i];
        const uint64_t offset = noted_place->file_offset - segment->file_offset;
        if (noted_place->file_offset >= segment->file_offset &&
            offset + size <= segment->end - segment->start &&
            noted_place->start != segment->start + offset)
            copies[count++] =
                (struct copy){noted_place->start, size, segment->start + (uintptr_t)offset};
    }
}

void sb_copies_note(const sb_segment *place, const char *path) {
    noted_place = place;
    noted_name = sb_base_name(path);
    sb_modules_visit_permanent(compare_with);
    noted_place = NULL;
    noted_name = NULL;
}

void sb_copies_forget(void) {
    count = 0;
}

uintptr_t sb_copies_original(uintptr_t address) {
    for (size_t i = 0; i < count; i++)
        if (address - copies[i].start < copies[i].size)
            return address - copies[i].start + copies[i].original;
    return 0;
}
