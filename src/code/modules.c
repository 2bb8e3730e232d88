#include "code/modules.h"

#include "base/after_fork.h"
#include "base/counters.h"
#include "base/hash.h"
#include "base/sync.h"
#include "code/frame.h"
#include "code/module_file.h"
#include "object/tables.h"
#include "os/memory.h"
#include "os/thread.h"

#include <stdlib.h>

#define MAX_PERMANENT 8192
#define MAX_LOADED 4096

/* The range is repeated here so that a search touches few cache lines. */
typedef struct slot {
    atomic_uintptr_t start;
    atomic_uintptr_t end;
    _Atomic(sb_module *) module;
    sb_module *forgotten; /* unlisted, but a reader may still hold it */
} slot;

static sb_mutex lock; /* for every change */
static uint64_t serials;
static uint64_t interval;
static atomic_bool files_pending = true;

static sb_module *permanent; /* sorted by address; never changes once ready */
static size_t permanent_count;
static atomic_bool ready;

static slot slots[MAX_LOADED];
static atomic_uint slots_used;
static atomic_uint readers;

/* Pages that are in no module, each mixed with a scope that ends when something is loaded. */
static _Atomic uint64_t lacks[8192];
static _Atomic uint64_t lack_scope = 1;
static bool any_lack;
static uint64_t lack_generation;

static void fill(sb_module *module, const sb_image *image) {
    module->image = *image;
    module->tables = image->tables;
    module->serial = ++serials;
    module->last_interval = interval;
    module->file = SB_NO_FILE;
}

static void add_permanent(void *unused, const sb_image *image) {
    (void)unused;
    if (permanent_count == MAX_PERMANENT) return;
    sb_module *module = &permanent[permanent_count++];
    fill(module, image);
    if (image->segment_count != 1) return;
    module->tables.code_start = image->start;
    module->tables.code_end = image->end;
}

static int by_address(const void *left, const void *right) {
    const uintptr_t a = ((const sb_module *)left)->image.start;
    const uintptr_t b = ((const sb_module *)right)->image.start;
    return (a > b) - (a < b);
}

bool sb_modules_init(void) {
    if (atomic_load_explicit(&ready, memory_order_acquire)) return true;
    sb_mutex_lock(&lock);
    if (!permanent) permanent = sb_pages_alloc(MAX_PERMANENT * sizeof *permanent);
    if (permanent && !atomic_load(&ready)) {
        permanent_count = 0;
        sb_thread_stacks_init();
        sb_images_visit_permanent(add_permanent, NULL);
        qsort(permanent, permanent_count, sizeof *permanent, by_address);
        atomic_store(&ready, permanent_count > 0);
    }
    sb_mutex_unlock(&lock);
    return atomic_load(&ready);
}

const sb_module *sb_modules_find_permanent(uintptr_t address) {
    if (!atomic_load_explicit(&ready, memory_order_acquire)) return NULL;
    size_t low = 0;
    for (size_t high = permanent_count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (permanent[middle].image.start <= address)
            low = middle;
        else
            high = middle;
    }
    return sb_module_holds(&permanent[low], address) ? &permanent[low] : NULL;
}

const sb_module *sb_modules_program(void) {
    for (size_t i = 0; i < permanent_count; i++)
        if (permanent[i].image.is_program) return &permanent[i];
    return NULL;
}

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
    fill(&original, image);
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

static bool publish(sb_module *module) {
    unsigned index = 0;
    while (index < MAX_LOADED && (slots[index].module || slots[index].forgotten)) index++;
    if (index == MAX_LOADED) return false;
    module->tag = index + 1;
    atomic_store(&slots[index].start, module->image.start);
    atomic_store(&slots[index].end, module->image.end);
    atomic_store(&slots[index].module, module);
    if (index >= atomic_load(&slots_used)) atomic_store(&slots_used, index + 1);
    atomic_store(&files_pending, true);
    return true;
}

static uint64_t lack_key(uintptr_t address) {
    return sb_hash_mix(sb_hash_mix(0, atomic_load(&lack_scope)), address / SB_PROBE_SPAN);
}

bool sb_modules_known_to_lack(uintptr_t address) {
    const uint64_t key = lack_key(address);
    return lacks[key % SB_COUNT_OF(lacks)] == key;
}

static const sb_module *discover_locked(uintptr_t address) {
    if (!any_lack) lack_generation = sb_images_generation();
    const bool was_mapped = sb_memory_is_readable(address);
    discovery result = {0};
    sb_images_visit_at(address, copy_image, &result);
    if (result.copy && publish(result.copy)) return result.copy;
    if (result.copy) sb_pages_free(result.copy, result.copy->allocation_size);
    if (result.found) {
        sb_count_shortage("frames in a library have no names");
    } else if (was_mapped && sb_memory_is_readable(address)) {
        const uint64_t key = lack_key(address);
        lacks[key % SB_COUNT_OF(lacks)] = key;
        any_lack = true;
    }
    return NULL;
}

const sb_module *sb_modules_discover(uintptr_t address) {
    sb_mutex_lock(&lock);
    const sb_module *module = sb_modules_find_loaded(address);
    if (!module) module = discover_locked(address);
    sb_mutex_unlock(&lock);
    return module;
}

static sb_module *module_tagged(unsigned tag) {
    return tag > 0 && tag <= MAX_LOADED ? atomic_load(&slots[tag - 1].module) : NULL;
}

const sb_module *sb_modules_of_frame(uint64_t frame) {
    const unsigned tag = sb_frame_tag(frame);
    return tag ? module_tagged(tag) : sb_modules_find_permanent(sb_frame_address(frame));
}

void sb_modules_keep(const uint64_t *frames, size_t count) {
    for (size_t i = 0; i < count; i++) {
        sb_module *module = module_tagged(sb_frame_tag(frames[i]));
        if (module) module->last_interval = interval;
    }
}

static void for_each_module(void (*visit)(sb_module *module)) {
    for (size_t i = 0; i < permanent_count; i++) visit(&permanent[i]);
    for (unsigned tag = 1; tag <= atomic_load(&slots_used); tag++)
        if (module_tagged(tag)) visit(module_tagged(tag));
}

void sb_modules_refresh(void) {
    if (atomic_exchange(&files_pending, false)) for_each_module(sb_module_open_file);
    sb_mutex_lock(&lock);
    if (any_lack && sb_images_generation() != lack_generation) {
        atomic_fetch_add(&lack_scope, 1);
        any_lack = false;
    }
    sb_mutex_unlock(&lock);
}

static void release(sb_module *module) {
    sb_module_close_file(module);
    sb_pages_free(module->real_path, SB_PATH_MAX);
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
        } else if (module && interval - module->last_interval > 2 && !is_loaded(module)) {
            at->forgotten = atomic_exchange(&at->module, NULL);
        }
    }
    sb_mutex_unlock(&lock);
}

void sb_modules_close_files(void) {
    for_each_module(sb_module_close_file);
    for (slot *at = slots; at < slots + atomic_load(&slots_used); at++)
        if (at->forgotten) sb_module_close_file(at->forgotten);
    atomic_store(&files_pending, true);
}

SB_AFTER_FORK {
    sb_mutex_reset(&lock);
    atomic_store(&readers, 0);
    /* The parent may have been half-way through releasing these. */
    for (slot *at = slots; at < slots + atomic_load(&slots_used); at++) at->forgotten = NULL;
    for_each_module(sb_module_forget_file);
    atomic_store(&files_pending, true);
}
