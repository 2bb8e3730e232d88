#include "system.h"

#include <procfs.h>
#include <thread.h>

enum { LINUX_RBP = REG_RBP, LINUX_RIP = REG_RIP, LINUX_RSP = REG_RSP };
#include <sys/regset.h>

void convert_context(const linux_context *from, system_context *to) {
    to->uc_sigmask = from->uc_sigmask;
    to->uc_mcontext.gregs[REG_RIP] = from->uc_mcontext.gregs[LINUX_RIP];
    to->uc_mcontext.gregs[REG_RSP] = from->uc_mcontext.gregs[LINUX_RSP];
    to->uc_mcontext.gregs[REG_RBP] = from->uc_mcontext.gregs[LINUX_RBP];
}

/* Its linker marks the index of the unwind tables in its own way. */
void adjust_image(struct brief_image *image) {
    static _Thread_local Elf64_Phdr copies[32];
    image->dlpi_phdr = memcpy(copies, image->dlpi_phdr, image->dlpi_phnum * sizeof *copies);
    for (size_t i = 0; i < image->dlpi_phnum; i++)
        if (copies[i].p_type == PT_GNU_EH_FRAME) copies[i].p_type = 0x6464E550;
}

unsigned double_thr_self(void) {
    return (unsigned)gettid();
}

/* A thread's time is divided among the three states that use a CPU. */
int double_open(const char *path, int flags) {
    static const char threads[] = "/proc/self/lwp/";
    if (strncmp(path, threads, strlen(threads)) != 0) return open(path, flags);
    char *rest = NULL;
    const unsigned thread = (unsigned)strtoul(path + strlen(threads), &rest, 10);
    struct timespec used;
    if (strcmp(rest, "/lwpusage") != 0 || clock_gettime((clockid_t)(~thread << 3 | 6), &used) != 0)
        return -1;
    const long third = used.tv_nsec / 3;
    const prusage_t usage = {.pr_utime = {used.tv_sec, used.tv_nsec - 2 * third},
                             .pr_stime.tv_nsec = third,
                             .pr_ttime.tv_nsec = third};
    const int file = memfd_create("lwpusage", MFD_CLOEXEC);
    if (pwrite(file, &usage, sizeof usage, 0) != sizeof usage) abort();
    return file;
}
