/* The loader's list of ELF images. */
#include "os/images.h"

#include "base/after_fork.h"
#include "base/fork_gate.h"
#include "base/hash.h"
#include "base/tasks.h"
#include "base/text.h"
#include "os/clock.h"
#include "os/elf/loader.h"
#include "os/elf/notes.h"
#include "os/memory.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
#ifdef __ANDROID__
#include <sys/auxv.h>
#endif

#define MAX_IMAGES 8192
#define MAX_NEEDS 65536
#define PROBE_PATIENCE (100 * SB_MILLISECOND)

/* glibc does not reset this lock in a forked child, so a thread of the parent may hold it for
 * ever. A thread that we can afford to lose tries it first. */
static atomic_bool lock_in_doubt;
static atomic_bool probe_started;
static sb_progress probe_judged;
static bool forked_while_loading;

static int read_generation(struct dl_phdr_info *info, size_t size, void *context) {
    uint64_t *generation = context;
#ifndef SB_LACKS_LOAD_COUNT
    if (SB_LOADER_TELLS(size, dlpi_adds)) {
        *generation = info->dlpi_adds;
        return 1;
    }
#endif
    (void)size;
    *generation = sb_hash_mix(*generation, (uintptr_t)info->dlpi_phdr);
    return 0;
}

static void probe_lock(void *unused) {
    (void)unused;
    uint64_t ignored = 0;
    /* Outside the fork gate, which would stay occupied if this never returned. */
    dl_iterate_phdr(read_generation, &ignored);
    atomic_store(&lock_in_doubt, false);
}

static bool lock_is_usable(void) {
    static sb_task probe = {.name = "stackbeat-probe", .run = probe_lock};
    if (atomic_load(&lock_in_doubt) && !atomic_exchange(&probe_started, true)) {
        const bool has_begun = sb_task_start(&probe) == 0;
        sb_task_join_by(&probe, sb_clock_now() + PROBE_PATIENCE);
        sb_task_detach(&probe);
        sb_progress_set(&probe_judged, 1);
        atomic_store(&probe_started, has_begun);
    }
    /* Another thread may be making the trial. */
    if (atomic_load(&lock_in_doubt))
        sb_progress_wait(&probe_judged, 1, sb_clock_now() + 2 * PROBE_PATIENCE);
    return !atomic_load(&lock_in_doubt);
}

bool sb_images_can_load(void) {
    return !forked_while_loading && lock_is_usable();
}

SB_AFTER_FORK {
    forked_while_loading = sb_loader_is_busy();
    atomic_store(&lock_in_doubt, true);
    atomic_store(&probe_started, false);
    probe_judged.reached = 0;
}

void sb_loader_iterate(sb_loader_callback *callback, void *context) {
#ifdef __OpenBSD__
    if (sb_thread_is_ours()) return; /* a dlclose could free the list under us */
#endif
    if (!lock_is_usable()) return;
    sb_fork_gate_enter();
    dl_iterate_phdr(callback, context);
    sb_fork_gate_leave();
}

typedef struct everywhere {
    sb_loader_callback *callback;
    void *context;
    bool has_seen_others;
} everywhere;

static int visit_with_others(struct dl_phdr_info *info, size_t size, void *context) {
    everywhere *self = context;
    const bool is_first = !self->has_seen_others;
    self->has_seen_others = true;
    return (is_first && sb_loader_visit_other_namespaces(self->callback, self->context)) ||
           self->callback(info, size, self->context);
}

void sb_loader_iterate_all(sb_loader_callback *callback, void *context) {
    sb_loader_iterate(visit_with_others, &(everywhere){callback, context, false});
}

uint64_t sb_images_generation(void) {
    uint64_t loads = 0;
    sb_loader_iterate(read_generation, &loads);
    return loads;
}

bool sb_loader_is_program(const struct dl_phdr_info *info, size_t index) {
#ifdef __ANDROID__
    (void)index; /* the loader lists itself first */
    return (uintptr_t)info->dlpi_phdr == getauxval(AT_PHDR);
#else
    (void)info;
    return index == 0;
#endif
}

const ElfW(Phdr) * sb_loader_segment_holding(const struct dl_phdr_info *info, uintptr_t address) {
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &info->dlpi_phdr[i];
        if (header->p_type == PT_LOAD &&
            address - (info->dlpi_addr + header->p_vaddr) < header->p_memsz)
            return header;
    }
    return NULL;
}

static void add_segment(sb_image *image, const ElfW(Phdr) * header) {
    const uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    const uintptr_t start = image->bias + header->p_vaddr;
    const sb_segment segment = {start & ~(page - 1), sb_align_up(start + header->p_memsz, page),
                                header->p_offset - (start & (page - 1))};
    if (image->segment_count == 0) image->start = segment.start;
    image->end = segment.end;
    if (image->segment_count < SB_SEGMENTS_MAX) image->segments[image->segment_count++] = segment;
}

static sb_witness witness_at(uintptr_t address) {
    sb_witness witness = {address & ~(uintptr_t)3, 0};
    memcpy(&witness.value, (const void *)witness.address, sizeof witness.value);
    return witness;
}

static uintptr_t low_half_of(const ElfW(Off) * number) {
    const bool comes_last = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
    return (uintptr_t)number + (comes_last ? sizeof *number - sizeof(uint32_t) : 0);
}

static bool is_arm_index(const ElfW(Phdr) * header) {
#ifdef __arm__
    return header->p_type == PT_ARM_EXIDX;
#else
    (void)header; /* other CPUs give that number another meaning */
    return false;
#endif
}

/* Tables in a second segment are left out, since what lies between the two may not be mapped. */
static void add_tables(sb_image *image, const ElfW(Phdr) * header, const ElfW(Phdr) * holder) {
    sb_unwind_tables *tables = &image->tables;
    const uintptr_t start = image->bias + holder->p_vaddr;
    if (tables->start && tables->start != start) return;
    tables->start = start;
    tables->end = start + holder->p_memsz;
    if (is_arm_index(header)) {
        tables->native = image->bias + header->p_vaddr;
        tables->native_size = header->p_memsz;
    } else {
        tables->index = image->bias + header->p_vaddr;
    }
}

static void read_header(const struct dl_phdr_info *info, const ElfW(Phdr) * header,
                        sb_image *image) {
    const uintptr_t address = image->bias + header->p_vaddr;
    const ElfW(Phdr) *holder = sb_loader_segment_holding(info, address);
    if (header->p_type == PT_LOAD && (header->p_flags & PF_X)) add_segment(image, header);
    if (header->p_type == PT_TLS) image->thread_local_size = header->p_memsz + header->p_align;
    if (!holder || !(holder->p_flags & PF_R)) return;

    if (header->p_type == PT_GNU_EH_FRAME || header->p_type == PT_SUNW_UNWIND ||
        is_arm_index(header)) {
        add_tables(image, header, holder);
    } else if (header->p_type == PT_NOTE && image->build_id_size == 0) {
        const uint8_t *id = sb_elf_find_build_id((const uint8_t *)address, header->p_memsz,
                                                 header->p_align, &image->build_id_size);
        if (!id) return;
        memcpy(image->build_id, id, image->build_id_size);
        image->witnesses[0] = witness_at((uintptr_t)id);
        image->witnesses[1] = (sb_witness){0};
    } else if (header->p_type == PT_LOAD && header->p_offset == 0) {
        const ElfW(Ehdr) *file = (const void *)address;
        /* Without a build id, the file's length is the best cheap sign of identity. */
        if (image->build_id_size == 0)
            image->witnesses[0] = witness_at(low_half_of(&file->e_shoff));
        if (address != sb_loader_kernel_image()) return;
        image->memory_file = address;
        image->memory_file_size = file->e_shoff + (size_t)file->e_shnum * file->e_shentsize;
        image->path = "[vdso]";
    }
}

static void add_exits(const struct dl_phdr_info *info, sb_unwind_tables *tables) {
#if defined(__linux__) && !defined(__GLIBC__) && !defined(__ANDROID__)
    if (!sb_loader_segment_holding(info, (uintptr_t)exit)) return;
    tables->exits[0] = (uintptr_t)exit;
    tables->exits[1] = (uintptr_t)pthread_exit;
#else
    (void)info, (void)tables;
#endif
}

static void describe(const struct dl_phdr_info *info, bool is_program, sb_image_visitor *visit,
                     void *context) {
    sb_image image = {.path = info->dlpi_name ? info->dlpi_name : "",
                      .bias = info->dlpi_addr,
                      .is_program = is_program};
    for (size_t i = 0; i < info->dlpi_phnum; i++) read_header(info, &info->dlpi_phdr[i], &image);
    if (image.build_id_size == 0 && image.tables.index)
        image.witnesses[1] = witness_at(image.tables.index + 2 * sizeof(uint32_t));
    add_exits(info, &image.tables);
    if (image.segment_count > 0) visit(context, &image);
}

static const ElfW(Dyn) * dynamic_section(const struct dl_phdr_info *info) {
    for (size_t i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
            return (const void *)(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr);
    return NULL;
}

uintptr_t sb_loader_dynamic_value(const struct dl_phdr_info *info, int64_t tag) {
    for (const ElfW(Dyn) *entry = dynamic_section(info); entry && entry->d_tag; entry++)
        if ((int64_t)entry->d_tag == tag) return entry->d_un.d_val;
    return 0;
}

uintptr_t sb_loader_dynamic_table(const struct dl_phdr_info *info, int64_t tag) {
    uintptr_t table = sb_loader_dynamic_value(info, tag);
    /* Some loaders relocate these entries and some do not. */
    if (table && !sb_loader_segment_holding(info, table)) table += info->dlpi_addr;
    return table && sb_loader_segment_holding(info, table) ? table : 0;
}

sb_slice sb_loader_dynamic_strings(const struct dl_phdr_info *info) {
    const char *strings = (const char *)sb_loader_dynamic_table(info, DT_STRTAB);
    return strings ? (sb_slice){strings, sb_loader_dynamic_value(info, DT_STRSZ)} : sb_slice_of("");
}

/* The images of the initial load come first in the loader's list, and end with the last one that
 * any of them needs. Names are kept as hashes because the loader's lock forbids malloc. */
typedef struct survey {
    size_t image_count, need_count, visited, permanent_count;
    sb_image_visitor *visit;
    void *context;
    struct {
        uint64_t file_name, soname;
    } images[MAX_IMAGES];
    struct {
        uint64_t name;
        size_t needed_by;
    } needs[MAX_NEEDS];
} survey;

static uint64_t name_hash(const char *path) {
    const char *name = sb_base_name(path ? path : "");
    return sb_hash_bytes(0, name, strlen(name));
}

static int note_names(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    survey *found = context;
    const size_t index = found->image_count++;
    const sb_slice strings = sb_loader_dynamic_strings(info);
    if (sb_loader_is_program(info, index)) found->permanent_count = index + 1;
    found->images[index].file_name = name_hash(info->dlpi_name);
    for (const ElfW(Dyn) *entry = dynamic_section(info); entry && entry->d_tag; entry++) {
        if (entry->d_un.d_val >= strings.length) continue;
        const char *name = strings.start + entry->d_un.d_val;
        if (entry->d_tag == DT_SONAME) found->images[index].soname = name_hash(name);
        if (entry->d_tag != DT_NEEDED || found->need_count == MAX_NEEDS) continue;
        found->needs[found->need_count].name = name_hash(name);
        found->needs[found->need_count++].needed_by = index;
    }
    return found->image_count == MAX_IMAGES;
}

static size_t count_permanent(const survey *found) {
    size_t count = found->permanent_count;
    for (size_t i = 0; i < found->need_count && found->needs[i].needed_by < count; i++) {
        const uint64_t name = found->needs[i].name;
        for (size_t image = 0; image < found->image_count; image++) {
            if (found->images[image].file_name != name && found->images[image].soname != name)
                continue;
            count = SB_MAX(count, image + 1);
            break;
        }
    }
    return count;
}

static int visit_if_permanent(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    survey *found = context;
    const size_t index = found->visited++;
    if (index < found->permanent_count || sb_loader_is_program(info, index) ||
        sb_loader_segment_holding(info, (uintptr_t)&lock_in_doubt) ||
        sb_loader_segment_holding(info, (uintptr_t)dl_iterate_phdr) ||
        sb_loader_segment_holding(info, sb_loader_kernel_image()))
        describe(info, sb_loader_is_program(info, index), found->visit, found->context);
    return 0;
}

void sb_images_visit_permanent(sb_image_visitor *visit, void *context) {
    survey *found = sb_pages_alloc(sizeof *found);
    if (!found) return;
    sb_loader_iterate(note_names, found);
    found->permanent_count = count_permanent(found);
    found->visit = visit;
    found->context = context;
    sb_loader_iterate(visit_if_permanent, found);
    sb_pages_free(found, sizeof *found);
}

static int copy_first_name(struct dl_phdr_info *info, size_t size, void *out) {
    (void)size;
    sb_format(out, SB_PATH_MAX, "%s", info->dlpi_name ? info->dlpi_name : "");
    return 1;
}

void sb_images_program_name(char out[SB_PATH_MAX]) {
    dl_iterate_phdr(copy_first_name, out);
}

typedef struct search {
    uintptr_t address;
    sb_image_visitor *visit;
    void *context;
} search;

static int visit_if_holding(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    const search *wanted = context;
    const ElfW(Phdr) *holder = sb_loader_segment_holding(info, wanted->address);
    if (holder && (holder->p_flags & PF_X)) describe(info, false, wanted->visit, wanted->context);
    return holder != NULL;
}

void sb_images_visit_at(uintptr_t address, sb_image_visitor *visit, void *context) {
    sb_loader_iterate_all(visit_if_holding, &(search){address, visit, context});
}
