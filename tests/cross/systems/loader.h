/* loader.h: a loader that tells only these four things of an image, and names the program as it was
 * typed. */
#pragma once

struct brief_image {
    Elf64_Addr dlpi_addr;
    const char *dlpi_name;
    const Elf64_Phdr *dlpi_phdr;
    Elf64_Half dlpi_phnum;
};

int double_dl_iterate_phdr(int (*visit)(struct brief_image *, size_t, void *), void *context);

#ifdef IN_DOUBLE
/* Called for each image, before it is passed on. */
void adjust_image(struct brief_image *image);
#else
#define dl_phdr_info brief_image
#define dl_iterate_phdr double_dl_iterate_phdr
#endif
