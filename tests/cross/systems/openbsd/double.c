#include "system.h"

void convert_context(const linux_context *from, system_context *to) {
    const greg_t *saved = from->uc_mcontext.gregs;
    *to = (system_context){saved[REG_RBP], saved[REG_RIP], saved[REG_RSP], from->uc_sigmask};
}

/* The list has no lock, so a thread that the host knows nothing of must leave it alone. */
void adjust_image(struct brief_image *image) {
    (void)image;
    char name[16] = "";
    pthread_getname_np(pthread_self(), name, sizeof name);
    if (strncmp(name, "stackbeat", strlen("stackbeat")) == 0) abort();
}
