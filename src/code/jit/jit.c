#include "code/jit/jit.h"

#include "base/after_fork.h"
#include "base/fork_gate.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/sync.h"
#include "code/jit/copies.h"
#include "code/jit/files.h"
#include "code/modules.h"
#include "os/clock.h"
#include "os/memory.h"

#include <string.h>

#define PLACES_MEMORY (8 * SB_MIB)
#define LARGEST_SECTION (64 * SB_MIB)

static sb_mutex lock;
static struct {
    sb_jit_ranges ranges;
    sb_intern places; /* those that were sampled: a line, a name, a NUL and a file */
} known;
static atomic_bool has_names, has_frames;
static int64_t last_reading;

/* A module of generated code counts as loaded while its word here is unchanged. */
static atomic_uint versions[1024];
static bool has_modules;

static atomic_uint *version_of(uintptr_t start) {
    return &versions[sb_hash_mix(0, start) % SB_COUNT_OF(versions)];
}

/* For our own threads, which also keep a fork from finding the names in use. */
static void enter(void) {
    sb_fork_gate_enter();
    sb_mutex_lock(&lock);
}

static void leave(void) {
    sb_mutex_unlock(&lock);
    sb_fork_gate_leave();
}

static bool add(const sb_jit_range *range) {
    static bool warned;
    sb_jit_range old;
    sb_eh_entry frames;
    const uintptr_t ends[] = {range->start, range->start + range->size - 1};
    for (size_t i = 0; has_modules && range->subjects & SB_JIT_FRAMES && i < SB_COUNT_OF(ends); i++)
        if (sb_jit_ranges_find(&known.ranges, ends[i], SB_NEVER, SB_JIT_FRAMES, &old, &frames))
            ++*version_of(old.start);
    const bool is_added = sb_jit_ranges_add(&known.ranges, range);
    if (is_added && range->name.length > 0) has_names = true;
    if (is_added && range->frames) has_frames = true;
    if (known.ranges.has_forgotten && !warned)
        sb_log(SB_LOG_WARN, "the names of generated code take over 32 MB, so the oldest are lost");
    warned = known.ranges.has_forgotten;
    return is_added;
}

bool sb_jit_add(const sb_jit_range *range) {
    sb_mutex_lock(&lock);
    const bool is_added = add(range);
    sb_mutex_unlock(&lock);
    return is_added;
}

static void take(void *unused, const sb_jit_range *range) {
    (void)unused;
    enter();
    add(range);
    leave();
}

static void take_from_host(void *unused, const sb_jit_range *range) {
    (void)unused;
    sb_jit_add(range);
}

/* Only the name moves along. */
static void move(void *unused, uintptr_t from, uintptr_t to, int64_t time) {
    (void)unused;
    char name[SB_JIT_LONGEST_NAME];
    sb_jit_range old;
    sb_eh_entry frames;
    enter();
    if (sb_jit_ranges_find(&known.ranges, from, SB_NEVER, SB_JIT_NAME, &old, &frames))
        add(&(sb_jit_range){
            to, old.size, time, SB_JIT_NAME | SB_JIT_FRAMES,
            .name = {memcpy(name, old.name.start, old.name.length), old.name.length}});
    leave();
}

static bool is_readable(uintptr_t start, uintptr_t size) {
    if (size > LARGEST_SECTION) return false;
    for (uintptr_t at = start; at - start < size; at = (at | (SB_PROBE_SPAN - 1)) + 1)
        if (!sb_memory_is_readable(at)) return false;
    return true;
}

static uint32_t word_at(uintptr_t address) {
    uint32_t word = 0;
    if (is_readable(address, sizeof word)) memcpy(&word, (const void *)address, sizeof word);
    return word;
}

void sb_jit_register_frames(const void *first, bool is_gone) {
    const uintptr_t start = (uintptr_t)first;
    const uint32_t to_cie = word_at(start) ? word_at(start + sizeof(uint32_t)) : 0;
    sb_unwind_tables section = {.start = to_cie ? start + sizeof to_cie - to_cie : start,
                                .end = start};
    if (to_cie && !is_readable(section.start, sizeof to_cie + (uintptr_t)word_at(section.start)))
        return;
    for (uint32_t length;
         (length = word_at(section.end)) && is_readable(section.end + sizeof length, length);) {
        section.end += sizeof length + length;
        if (to_cie || section.end - start > LARGEST_SECTION) break;
    }
    sb_read_frames(&(sb_jit_reader){.take = take_from_host, .now = sb_clock_now()}, &section, start,
                   is_gone);
}

static uint32_t line_at(const sb_jit_range *range, uintptr_t address) {
    uint32_t number = 0;
    for (size_t i = 0; i < range->line_count && range->lines[i].offset <= address - range->start;
         i++)
        number = range->lines[i].number;
    return number;
}

static bool find_place(uintptr_t address, int64_t time, sb_jit_place *out) {
    sb_jit_range range;
    sb_eh_entry frames;
    if (!sb_jit_ranges_find(&known.ranges, address, time, SB_JIT_NAME, &range, &frames))
        return false;
    out->line = line_at(&range, address);
    sb_format(out->name, sizeof out->name, "%.*s", (int)range.name.length, range.name.start);
    sb_format(out->file, sizeof out->file, "%.*s", (int)range.file.length, range.file.start);
    return true;
}

/* Spoils the place. */
static sb_frame frame_for(sb_jit_place *place, sb_frame otherwise) {
    char *file = place->name + strlen(place->name) + 1;
    const size_t file_size = strlen(place->file);
    const size_t size = (size_t)(file - (char *)place) + file_size;
    memmove((char *)place + size - file_size, place->file, file_size);
    const uint32_t id = sb_intern_memory(&known.places) < PLACES_MEMORY
                            ? sb_intern_add(&known.places, place, size)
                            : sb_intern_find(&known.places, place, size);
    return id == SB_NONE ? otherwise : sb_frame_make((uintptr_t)id + 1, SB_JIT_TAG);
}

/* Once there is no room for more places, frames keep their addresses and are named later. */
static sb_frame name_frame(sb_frame frame, int64_t time) {
    sb_jit_place place;
    return find_place(sb_frame_address(frame), time, &place) ? frame_for(&place, frame) : frame;
}

sb_frame sb_jit_adopt(sb_jit_place *place) {
    enter();
    has_names = true;
    const sb_frame frame = frame_for(place, SB_JIT_NAMELESS);
    leave();
    return frame;
}

static sb_reader copy_instructions(uint8_t *to, sb_reader from) {
    const size_t size = sb_reader_left(&from);
    return (sb_reader){.at = memcpy(to, from.at, size), .end = to + size};
}

static sb_module *module_for(uintptr_t address) {
    sb_jit_range range;
    sb_eh_entry frames;
    if (!sb_jit_ranges_find(&known.ranges, address, SB_NEVER, SB_JIT_FRAMES, &range, &frames))
        return NULL;
    const sb_module *present = sb_modules_find_loaded(address);
    if (present) sb_modules_keep(&(sb_frame){sb_frame_make(address, present->tag)}, 1);
    /* Nothing need say that the code has been unmapped, so a word of it is a witness too. */
    sb_witness code = {sb_align_up(range.start, sizeof code.value), 0};
    if (present || !sb_modules_have_room_for_jit() ||
        !sb_memory_copy_code(&code.value, code.address, sizeof code.value))
        return NULL;
    const size_t initial_size = sb_reader_left(&frames.initial_instructions);
    const size_t size =
        sizeof(sb_module) + sizeof frames + initial_size + sb_reader_left(&frames.instructions);
    sb_module *module = sb_pages_alloc(size);
    if (!module) return NULL;
    const atomic_uint *version = version_of(range.start);
    sb_module_init(module, &(sb_image){.path = "",
                                       .start = range.start,
                                       .end = range.start + range.size,
                                       .witnesses = {{(uintptr_t)version, *version}, code},
                                       .leave_file_closed = true});
    sb_eh_entry *entry = (sb_eh_entry *)(void *)(module + 1);
    uint8_t *bytes = (uint8_t *)(entry + 1);
    *entry = frames;
    entry->initial_instructions = copy_instructions(bytes, frames.initial_instructions);
    entry->instructions = copy_instructions(bytes + initial_size, frames.instructions);
    module->jit_entry = entry;
    module->allocation_size = size;
    has_modules = true;
    return module;
}

static void read_files(void) {
    last_reading = sb_clock_now();
    sb_jit_files_read(&(sb_jit_reader){.take = take, .move = move});
}

void sb_jit_name_frames(sb_frame *frames, size_t count, int64_t time) {
    for (sb_frame *frame = frames; frame < frames + count; frame++) {
        const uintptr_t address = sb_frame_address(*frame);
        if (sb_frame_tag(*frame) != 0 || sb_modules_find_permanent(address)) continue;
        if (time > last_reading) read_files();
        if (sb_copies_original(address)) {
            *frame = sb_frame_make(sb_copies_original(address) + 1, 0);
            continue;
        }
        enter();
        *frame = name_frame(*frame, time);
        sb_module *module = module_for(address);
        leave();
        if (module) sb_modules_record(module);
    }
}

void sb_jit_catch_up(void) {
    if (last_reading != 0) read_files();
}

bool sb_jit_describe(sb_frame frame, sb_jit_place *out) {
    const uintptr_t id = sb_frame_address(frame);
    if (!has_names) return false;
    enter();
    const bool is_named = sb_frame_tag(frame) == SB_JIT_TAG ? id < known.places.count
                          : sb_frame_tag(frame) == 0        ? find_place(id, SB_NEVER, out)
                                                            : false;
    if (is_named && sb_frame_tag(frame) == SB_JIT_TAG) {
        const char *stored = sb_intern_key(&known.places, (uint32_t)id, NULL);
        const char *name = stored + offsetof(sb_jit_place, name);
        memcpy(&out->line, stored, sizeof out->line);
        sb_format(out->name, sizeof out->name, "%s", name);
        sb_format(out->file, sizeof out->file, "%s", name + strlen(name) + 1);
    }
    leave();
    return is_named;
}

bool sb_jit_has_names(void) {
    return has_names;
}

bool sb_jit_has_frames(void) {
    return has_frames;
}

SB_AFTER_FORK {
    /* What another thread was changing cannot be used, or even freed. */
    if (lock.state != 0) memset(&known, 0, sizeof known);
    sb_mutex_reset(&lock);
    last_reading = 0;
}
