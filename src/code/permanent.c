#include "code/permanent.h"

#include "base/sort.h"
#include "os/memory.h"
#include "os/thread.h"

#include <string.h>

#define MAX_PERMANENT 8192

typedef struct list {
    size_t count;
    sb_module modules[]; /* sorted by address */
} list;

static _Atomic(list *) permanent;

static size_t size_for(size_t count) {
    return sizeof(list) + count * sizeof(sb_module);
}

static void add(void *context, const sb_image *image) {
    list *found = context;
    if (found->count == MAX_PERMANENT) return;
    sb_module_init(&found->modules[found->count++], image);
}

static int by_address(const void *left, const void *right) {
    const uintptr_t a = ((const sb_module *)left)->image.start;
    const uintptr_t b = ((const sb_module *)right)->image.start;
    return (a > b) - (a < b);
}

/* Takes no lock, since the caller may hold the loader's. Threads that race here each make a list.
 */
bool sb_modules_init(void) {
    if (atomic_load_explicit(&permanent, memory_order_acquire)) return true;
    list *found = sb_pages_alloc(size_for(MAX_PERMANENT));
    if (!found) return false;
    sb_thread_stacks_init();
    sb_images_visit_permanent(add, found);
    sb_sort(found->modules, found->count, sizeof(sb_module), by_address);
    const size_t size = size_for(found->count);
    list *kept = found->count > 0 ? sb_pages_alloc(size) : NULL;
    list *none = NULL;
    if (kept &&
        !atomic_compare_exchange_strong(&permanent, &none, (list *)memcpy(kept, found, size)))
        sb_pages_free(kept, size);
    sb_pages_free(found, size_for(MAX_PERMANENT));
    return permanent != NULL;
}

const sb_module *sb_modules_find_permanent(uintptr_t address) {
    const list *all = atomic_load_explicit(&permanent, memory_order_acquire);
    if (!all) return NULL;
    size_t low = 0;
    for (size_t high = all->count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (all->modules[middle].image.start <= address)
            low = middle;
        else
            high = middle;
    }
    return sb_module_holds(&all->modules[low], address) ? &all->modules[low] : NULL;
}

const sb_module *sb_modules_program(void) {
    const list *all = permanent;
    for (size_t i = 0; all && i < all->count; i++)
        if (all->modules[i].image.is_program) return &all->modules[i];
    return NULL;
}

void sb_modules_visit_permanent(sb_module_visitor *visit) {
    list *all = permanent;
    for (size_t i = 0; all && i < all->count; i++) visit(&all->modules[i]);
}
