#include "system.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/ldr.h>

/* So that the list outgrows a first guess at its size. */
#define ENTRY_SIZE 24576

void convert_context(const linux_context *from, system_context *to) {
    enum { PC = 32, LINK = 36 };
    struct context64 *out = &to->uc_mcontext.jmp_context;
    to->uc_sigmask = from->uc_sigmask;
    memcpy(out->gpr, from->uc_mcontext.gp_regs, sizeof out->gpr);
    out->iar = from->uc_mcontext.gp_regs[PC];
    out->lr = from->uc_mcontext.gp_regs[LINK];
}

typedef struct list {
    char *next, *end;
    struct ld_info *last;
} list;

/* The C library is shown as a member of an archive. */
static int append(linux_image *image, size_t size, void *context) {
    (void)size;
    list *self = context;
    if (self->end - self->next < ENTRY_SIZE) return -1;
    const Elf64_Phdr *text = image->dlpi_phdr;
    while (text->p_type != PT_LOAD || !(text->p_flags & PF_X)) text++;
    if (self->last) self->last->ldinfo_next = ENTRY_SIZE;
    self->last = (struct ld_info *)self->next;
    *self->last = (struct ld_info){.ldinfo_textorg = (void *)(image->dlpi_addr + text->p_vaddr),
                                   .ldinfo_textsize = text->p_memsz};
    const size_t names = offsetof(struct ld_info, ldinfo_filename);
    const bool is_libc = strstr(image->dlpi_name, "/libc.so");
    const char *file = image->dlpi_name[0] ? image->dlpi_name : program_invocation_name;
    snprintf(self->next + names, ENTRY_SIZE - names, "%s%c%s", is_libc ? "/usr/lib/libc.a" : file,
             0, is_libc ? "shr_64.o" : "");
    self->next += ENTRY_SIZE;
    return 0;
}

int double_loadquery(int request, void *out, unsigned size) {
    if (request != L_GETINFO) abort();
    const int result = dl_iterate_phdr(append, &(list){out, (char *)out + size, NULL});
    if (result != 0) errno = ENOMEM;
    return result;
}

void *double_dlopen(const char *path, int flags) {
    return dlopen(path, flags & ~RTLD_MEMBER);
}
