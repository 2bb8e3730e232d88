/* Without opendir, which calls malloc. */
#include "os/posix/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* As the kernel writes it, on every CPU. */
typedef struct entry {
    uint64_t inode, next;
    uint16_t size;
    uint8_t type;
    char name[256];
} entry;

int sb_list_names(int directory, const char *path, void (*visit)(void *context, const char *name),
                  void *context) {
    const int opened = openat(directory, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (opened < 0) return errno;
    entry entries[32];
    for (long size; (size = syscall(SYS_getdents64, opened, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size;) {
            const entry *found = (const void *)((const char *)entries + at);
            visit(context, found->name);
            at += found->size;
        }
    }
    close(opened);
    return 0;
}
