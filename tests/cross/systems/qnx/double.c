#include "system.h"

#include <sys/link.h>

void convert_context(const linux_context *from, system_context *to) {
    to->uc_sigmask = from->uc_sigmask;
    to->uc_mcontext.cpu.rip = (uint64_t)from->uc_mcontext.gregs[REG_RIP];
    to->uc_mcontext.cpu.rsp = (uint64_t)from->uc_mcontext.gregs[REG_RSP];
    to->uc_mcontext.cpu.rbp = (uint64_t)from->uc_mcontext.gregs[REG_RBP];
}

void adjust_image(struct brief_image *image) {
    (void)image;
}
