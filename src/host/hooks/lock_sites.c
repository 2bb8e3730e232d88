#include "host/hooks/lock_sites.h"

#include "base/tasks.h"
#include "code/modules.h"
#include "kinds/blindness.h"
#include "os/linux/loader.h"
#include "symbol/elf/search.h"

#include <errno.h>
#include <string.h>

#define MOST_SITES 512
#define MOST_BLIND_MODULES 16
#define FRAMES_EXAMINED 8

/* Parts of mangled names. First come those of Abseil that wait for a condition by way of its mutex.
 */
#define IDLE_WORDS 5
static const char *const words[] = {
    "5Mutex11AwaitCommon", "LockWhen", "WaitForNotification", "15BlockingCounter4Wait",
    "7Barrier5Block",
    /* Rust's std */
    "14lock_contended", "14read_contended", "15write_contended",
    /* parking_lot */
    "9lock_slow", "19lock_exclusive_slow", "16lock_shared_slow", "20lock_upgradable_slow",
    "12upgrade_slow", "16wait_for_readers",
    /* Abseil, libstdc++ and PostgreSQL */
    "5Mutex8LockSlow", "5Mutex12LockSlowLoop", "5Mutex20LockSlowWithDeadline", "8SpinLock8SlowLock",
    "18__atomic_semaphore", "PGSemaphoreLock", NULL};

typedef struct site {
    uintptr_t start, end;
    bool is_idle;
} site;

/* Each count rises after its entry is written. */
static site sites[MOST_SITES];
static atomic_size_t site_count;
static const sb_module *blind_modules[MOST_BLIND_MODULES];
static atomic_size_t blind_count;

static void add_site(uintptr_t start, size_t size, size_t word) {
    if (site_count == MOST_SITES) return;
    sites[site_count] = (site){start, start + size, word < IDLE_WORDS};
    site_count++;
}

static bool mentions(sb_slice names, const char *name) {
    return memmem(names.start, names.length, name, strlen(name) + 1) != NULL;
}

static int list_if_it_may_wait(struct dl_phdr_info *info, size_t size, void *list) {
    (void)size;
    const sb_slice names = sb_loader_dynamic_strings(info);
    /* Of these the C library and we have the definitions. */
    if (mentions(names, "mtx_unlock") && mentions(names, "pthread_rwlock_unlock") &&
        info->dlpi_name[0])
        return 0;
    if (!mentions(names, "syscall") && !mentions(names, "sem_wait") &&
        !strstr(info->dlpi_name, "libabsl_base") && info->dlpi_name[0])
        return 0;
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &info->dlpi_phdr[i];
        const sb_module *module = header->p_type == PT_LOAD && (header->p_flags & PF_X)
                                      ? sb_modules_find_permanent(info->dlpi_addr + header->p_vaddr)
                                      : NULL;
        const sb_module **next = list;
        while (*next && *next != module) next++;
        if (next - (const sb_module **)list < MOST_SITES - 1) *next = module;
    }
    return 0;
}

void sb_lock_sites_find(const sb_config *config) {
    static atomic_bool is_done;
    const sb_module *modules[MOST_SITES] = {NULL};
    if (atomic_exchange(&is_done, true)) return;
    sb_loader_iterate(list_if_it_may_wait, (void *)modules);
    for (const sb_module **at = modules; *at; at++) {
        const size_t before = site_count;
        const bool has_all_names =
            sb_elf_search_functions(*at, config->debug_directories, words, add_site);
        if (has_all_names || site_count > before || blind_count == MOST_BLIND_MODULES) continue;
        blind_modules[blind_count] = *at;
        blind_count++;
    }
}

static const site *site_at(uintptr_t return_address) {
    const size_t count = site_count;
    for (const site *at = sites; at < sites + count; at++)
        if (return_address > at->start && return_address <= at->end) return at;
    return NULL;
}

bool sb_is_lock_site(uintptr_t caller) {
    const site *found = site_at(caller);
    return found && !found->is_idle;
}

static void notice_blindness(uintptr_t caller) {
    for (size_t i = 0; i < blind_count; i++) {
        if (!sb_module_holds(blind_modules[i], caller)) continue;
        for (size_t j = 0; j < 2; j++)
            sb_blindness_note(
                j ? SB_HOLDER : SB_LOCK,
                blind_modules[i]->image.is_program ? "the locks of this program"
                                                   : sb_base_name(blind_modules[i]->image.path),
                "it waits on futexes, and has no symbols to tell its locks from its idle threads. "
                "Leave it unstripped, or put its debug file in STACKBEAT_DEBUG_DIRS");
    }
}

bool sb_is_waiting_for_lock(uintptr_t caller) {
    if (sb_thread_is_ours()) return false;
    notice_blindness(caller);
    if (site_count == 0) return false;
    const int saved_errno = errno;
    sb_frame frames[FRAMES_EXAMINED + 1];
    const size_t depth = sb_frames_here(frames, FRAMES_EXAMINED, caller);
    errno = saved_errno;
    bool is_lock = false;
    for (size_t i = 0; i < depth; i++) {
        const site *found =
            sb_frame_tag(frames[i]) ? NULL : site_at(sb_frame_address(frames[i]) + 1);
        if (found && found->is_idle) return false;
        is_lock = is_lock || found;
    }
    return is_lock;
}
