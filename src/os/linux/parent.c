#include "os/linux/proc_text.h"
#include "os/posix/file.h"
#include "os/process.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define MOST_THREADS 32
/* A shell and its subshell may stand between. */
#define MOST_ANCESTORS 3

typedef struct search {
    char tasks[48];
    const char *name;
    unsigned visited;
    bool is_found;
} search;

static sb_slice read_briefly(const char *path, char *out, size_t capacity) {
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t size = file < 0 ? 0 : read(file, out, capacity);
    sb_file_close(file);
    return (sb_slice){out, size > 0 ? (size_t)size : 0};
}

static void visit(void *context, const char *thread) {
    search *self = context;
    if (!sb_is_digit(thread[0]) || self->is_found || self->visited++ >= MOST_THREADS) return;
    char path[96];
    char name[32];
    sb_format(path, sizeof path, "%s/%s/comm", self->tasks, thread);
    self->is_found = sb_slice_is(sb_slice_trim(read_briefly(path, name, sizeof name)), self->name);
}

bool sb_ancestor_has_thread(const char *name) {
    char path[48] = "/proc/self/stat";
    search self = {.name = name};
    for (int level = 0; level < MOST_ANCESTORS && !self.is_found; level++) {
        char stat[256];
        /* Not getppid, which is not among our documented calls. */
        const int64_t parent = sb_parse_stat_parent(read_briefly(path, stat, sizeof stat));
        if (parent <= 0) break;
        sb_format(path, sizeof path, "/proc/%" PRId64 "/stat", parent);
        sb_format(self.tasks, sizeof self.tasks, "/proc/%" PRId64 "/task", parent);
        self.visited = 0;
        sb_list_names(AT_FDCWD, self.tasks, visit, &self);
    }
    return self.is_found;
}
