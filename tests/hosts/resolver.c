/* Hosts that fork while libcurl looks a name up. They stand in for the resolver, so no name server
 * is asked, and every name is the loopback address. */
#include "host.h"

#include <dlfcn.h>
#include <netdb.h>
#include <poll.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

BURNER(work)

static pthread_mutex_t resolver_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t inside;
static atomic_bool hangs;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                struct addrinfo **found) {
    (void)name;
    if (hangs) sem_post(&inside);
    while (hangs) poll(NULL, 0, -1);
    pthread_mutex_lock(&resolver_lock);
    sem_post(&inside);
    usleep(200000);
    pthread_mutex_unlock(&resolver_lock);
    __typeof__(getaddrinfo) *real = dlsym(RTLD_NEXT, "getaddrinfo");
    return real("127.0.0.1", service, hints, found);
}

static void fork_during_look_up(void) {
    work(100);
    sem_wait(&inside);
    const pid_t child = fork();
    if (child == 0) syscall(SYS_exit_group, pthread_mutex_trylock(&resolver_lock));
    reap(child);
}

static void fork_during_hung_look_up(void) {
    hangs = true;
    fork_during_look_up();
}

const scenario scenarios[] = {
    SCENARIO(fork_during_look_up), SCENARIO(fork_during_hung_look_up), {NULL, NULL}};
