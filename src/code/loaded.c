#include "code/loaded.h"

#include "base/after_fork.h"
#include "base/counters.h"
#include "base/hash.h"
#include "base/sync.h"
#include "code/frame.h"
#include "code/module_file.h"
#include "object/tables.h"
#include "os/memory.h"

#include <string.h>

#define MAX_LOADED 4096
#define MAX_GENERATED 1024 /* of those, so that a JIT cannot crowd the libraries out */
#define MAX_FOREIGN 2048   /* nor can children */

/* The range is repeated here so that a search touches few cache lines. */
typedef struct slot {
    atomic_uintptr_t start;
    atomic_uintptr_t end;
    _Atomic(sb_module *) module;
    sb_module *forgotten; /* unlisted, but a reader may still hold it */
} slot;

static sb_mutex lock; /* for every change; never held while calling the loader */
static uint64_t interval;
static atomic_uint discoveries;

static slot slots[MAX_LOADED];
static atomic_uint slots_used;
static atomic_uint readers;

/* Pages that are in no module, each mixed with a scope that ends when something is loaded. */
static _Atomic uint64_t lacks[8192];
static _Atomic uint64_t lack_scope = 1;
static atomic_bool any_lack;
static uint64_t lack_generation;

void sb_modules_begin_reading(void) {
    atomic_fetch_add(&readers, 1);
}

void sb_modules_end_reading(void) {
    atomic_fetch_sub(&readers, 1);
}

SB_SIGNAL_SAFE static bool is_loaded(const sb_module *module) {
    for (size_t i = 0; i < SB_WITNESS_COUNT; i++) {
        const sb_witness *witness = &module->image.witnesses[i];
        if (witness->address && !sb_memory_holds(witness->address, witness->value)) return false;
    }
    return true;
}

const sb_module *sb_modules_find_loaded(uintptr_t address) {
    for (size_t i = atomic_load(&slots_used); i-- > 0;) {
        if (address < atomic_load_explicit(&slots[i].start, memory_order_relaxed) ||
            address >= atomic_load_explicit(&slots[i].end, memory_order_relaxed))
            continue;
        const sb_module *module = atomic_load(&slots[i].module);
        if (module && sb_module_holds(module, address) && is_loaded(module)) return module;
    }
    return NULL;
}

typedef struct discovery {
    bool found;
    sb_module *copy;
} discovery;

static void copy_image(void *context, const sb_image *image) {
    discovery *result = context;
    result->found = true;
    sb_module original = {0};
    sb_module_init(&original, image);
    sb_tables_narrow(&original.tables);
    const size_t tables_size = original.tables.end - original.tables.start;
    const size_t path_size = strlen(image->path) + 1;
    original.allocation_size = sizeof original + tables_size + path_size;

    sb_module *module = sb_pages_alloc(original.allocation_size);
    if (!module) return;
    memcpy(module, &original, sizeof original);
    char *tables = (char *)(module + 1);
    if (tables_size > 0)
        memcpy(tables, (const void *)(original.tables.start + original.tables.shift), tables_size);
    module->tables.shift = (uintptr_t)tables - original.tables.start;
    module->image.path = memcpy(tables + tables_size, image->path, path_size);
    result->copy = module;
}

static unsigned first_free_slot(void) {
    unsigned index = 0;
    while (index < MAX_LOADED && (slots[index].module || slots[index].forgotten)) index++;
    return index;
}

bool sb_modules_have_room_for_jit(void) {
    return first_free_slot() < MAX_GENERATED;
}

static bool publish(sb_module *module) {
    const unsigned index = first_free_slot();
    if (index == MAX_LOADED) return false;
    module->tag = index + 1;
    module->last_interval = interval;
    atomic_store(&slots[index].start, module->image.start);
    atomic_store(&slots[index].end, module->is_foreign ? 0 : module->image.end);
    atomic_store(&slots[index].module, module);
    if (index >= atomic_load(&slots_used)) atomic_store(&slots_used, index + 1);
    discoveries++;
    return true;
}

static uint64_t lack_key(uintptr_t address) {
    return sb_hash_mix(sb_hash_mix(0, atomic_load(&lack_scope)), address / SB_PROBE_SPAN);
}

bool sb_modules_known_to_lack(uintptr_t address) {
    const uint64_t key = lack_key(address);
    return lacks[key % SB_COUNT_OF(lacks)] == key;
}

static void end_scope_unless(uint64_t generation) {
    if (any_lack && generation != lack_generation) {
        lack_scope++;
        any_lack = false;
    }
}

static void note_lack(uintptr_t address, uint64_t generation) {
    end_scope_unless(generation);
    const uint64_t key = lack_key(address);
    lacks[key % SB_COUNT_OF(lacks)] = key;
    lack_generation = generation;
    any_lack = true;
}

void sb_modules_review_lacks(void) {
    if (!any_lack) return;
    const uint64_t generation = sb_images_generation();
    sb_mutex_lock(&lock);
    end_scope_unless(generation);
    sb_mutex_unlock(&lock);
}

const sb_module *sb_modules_discover(uintptr_t address, bool may_be_code) {
    const uint64_t generation = sb_images_generation();
    const bool was_mapped = may_be_code && sb_memory_is_readable(address);
    discovery result = {0};
    sb_images_visit_at(address, copy_image, &result);

    sb_mutex_lock(&lock);
    /* Another thread may have recorded it meanwhile. */
    const sb_module *module = sb_modules_find_loaded(address);
    if (!module && result.copy && publish(result.copy)) module = result.copy;
    if (!result.found && was_mapped && sb_memory_is_readable(address))
        note_lack(address, generation);
    sb_mutex_unlock(&lock);

    if (result.copy && module != result.copy)
        sb_pages_free(result.copy, result.copy->allocation_size);
    if (result.found && !module) sb_count_shortage("frames in a library have no names");
    return module;
}

bool sb_modules_record(sb_module *module) {
    sb_mutex_lock(&lock);
    const bool is_published = publish(module);
    sb_mutex_unlock(&lock);
    if (!is_published) sb_pages_free(module, module->allocation_size);
    return is_published;
}

static bool is_same(const sb_module *module, const sb_image *image) {
    const sb_image *own = &module->image;
    return own->start == image->start && own->end == image->end && own->bias == image->bias &&
           own->witnesses[0].value == image->witnesses[0].value &&
           own->build_id_size == image->build_id_size &&
           memcmp(own->build_id, image->build_id, image->build_id_size) == 0 &&
           strcmp(sb_module_path(module), image->path) == 0;
}

const sb_module *sb_modules_adopt(const sb_image *image) {
    for (unsigned tag = 1; tag <= atomic_load(&slots_used); tag++)
        if (sb_modules_tagged(tag) && is_same(sb_modules_tagged(tag), image))
            return sb_modules_tagged(tag);
    const sb_module *own =
        sb_modules_find_loaded(image->start) ? NULL : sb_modules_discover(image->start, false);
    if (own && is_same(own, image)) return own;

    const size_t path_size = strlen(image->path) + 1;
    sb_module *module =
        first_free_slot() < MAX_FOREIGN ? sb_pages_alloc(sizeof *module + path_size) : NULL;
    if (!module) {
        sb_count_shortage("frames in a child's library have no names");
        return NULL;
    }
    module->is_foreign = module->file_tables_sought = true;
    sb_module_init(module, image);
    module->allocation_size = sizeof *module + path_size;
    module->image.path = memcpy(module + 1, image->path, path_size);
    return sb_modules_record(module) ? module : NULL;
}

unsigned sb_modules_discoveries(void) {
    return discoveries;
}

sb_module *sb_modules_tagged(unsigned tag) {
    return tag > 0 && tag <= MAX_LOADED ? atomic_load(&slots[tag - 1].module) : NULL;
}

void sb_modules_keep(const uint64_t *frames, size_t count) {
    for (size_t i = 0; i < count; i++) {
        sb_module *module = sb_modules_tagged(sb_frame_tag(frames[i]));
        if (module) module->last_interval = interval;
    }
}

void sb_modules_visit_loaded(sb_module_visitor *visit) {
    for (unsigned tag = 1; tag <= atomic_load(&slots_used); tag++)
        if (sb_modules_tagged(tag)) visit(sb_modules_tagged(tag));
}

static void release(sb_module *module) {
    sb_pages_free(module->real_path, SB_PATH_MAX);
    sb_frame_table_free(module->file_tables);
    sb_pages_free(module, module->allocation_size);
}

void sb_modules_next_interval(void) {
    sb_mutex_lock(&lock);
    interval++;
    /* A slot rests for an interval, so that a frame still in the buffer cannot get a new owner. */
    const bool unread = atomic_load(&readers) == 0;
    for (slot *at = slots; at < slots + atomic_load(&slots_used); at++) {
        sb_module *module = atomic_load(&at->module);
        if (at->forgotten && unread) {
            release(at->forgotten);
            at->forgotten = NULL;
        } else if (module && interval - module->last_interval > 2 &&
                   (module->jit_entry || module->is_foreign || !is_loaded(module))) {
            sb_module_close_file(module);
            at->forgotten = atomic_exchange(&at->module, NULL);
        }
    }
    sb_mutex_unlock(&lock);
}

SB_AFTER_FORK {
    sb_mutex_reset(&lock);
    atomic_store(&readers, 0);
    /* The parent may have been half-way through releasing these. */
    for (slot *at = slots; at < slots + atomic_load(&slots_used); at++) at->forgotten = NULL;
}
