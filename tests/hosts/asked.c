/* A service that does what each line of its input says, and then prints "fact done 1". */
#include "host.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#define BLOCK (1 << 20)
#define MOST_BLOCKS 64

BURNER(work)
BURNER(other_work)
BURNER(child_work)
BURNER(brief_work)

static void *volatile blocks[MOST_BLOCKS];
static int block_count;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int orders[2], replies[2];

static NOINLINE void *keep_busy(void *unused) {
    CHECK(prctl(PR_SET_NAME, "<b>\033[2Jcook") == 0);
    for (;;) spin(1000 * MILLISECOND); /* long, since reading its clock makes it miss ticks */
    return unused;
}

static NOINLINE void *nap(void *unused) {
    CHECK(prctl(PR_SET_NAME, "napper") == 0);
    for (;;) poll(NULL, 0, -1);
    return unused;
}

static NOINLINE void keep(void) {
    CHECK(block_count < MOST_BLOCKS);
    blocks[block_count++] = malloc(BLOCK);
}

static NOINLINE void *wait_for_lock(void *unused) {
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    __asm__ volatile("");
    return unused;
}

static void contend(void) {
    pthread_mutex_lock(&mutex);
    const pthread_t waiter = start_thread_with(wait_for_lock, NULL);
    usleep(200000);
    pthread_mutex_unlock(&mutex);
    CHECK(pthread_join(waiter, NULL) == 0);
}

/* It works when it is told to, and outlives its parent until its own input ends. */
static void start_worker(void) {
    CHECK(pipe2(orders, O_CLOEXEC) == 0 && pipe2(replies, O_CLOEXEC) == 0);
    const pid_t child = fork();
    if (child > 0) fact("worker", child);
    if (child != 0) return;
    close(orders[1]);
    keep();
    for (int amount; read(orders[0], &amount, sizeof amount) > 0;
         CHECK(write(replies[1], "", 1) == 1))
        child_work(amount);
    poll(&(struct pollfd){STDIN_FILENO, 0, 0}, 1, -1);
    exit(0);
}

static void order_work(int amount) {
    CHECK(write(orders[1], &amount, sizeof amount) == sizeof amount &&
          read(replies[0], &(char){0}, 1) == 1);
}

static void fork_briefly(int count) {
    while (count-- > 0) {
        const pid_t child = fork();
        if (child == 0) brief_work(3);
        if (child == 0) _exit(0);
        reap(child);
    }
}

static void leave_to_a_child(void) {
    if (fork() != 0) _exit(0);
}

/* Each step is slow enough for the profiler to act on the one before. */
static void become_daemon(int manner) {
    if (manner == 0) CHECK(daemon(1, 1) == 0);
    if (manner != 0) leave_to_a_child();
    if (manner == 1) usleep(400000);
    if (manner != 0) CHECK(setsid() > 0);
    if (manner == 2) usleep(400000);
    if (manner == 2) leave_to_a_child();
    fact("daemon", getpid());
}

static void obey(const char *order, int amount) {
    if (strcmp(order, "work") == 0) work(amount);
    if (strcmp(order, "other_work") == 0) other_work(amount);
    if (strcmp(order, "busy") == 0) start_thread_with(keep_busy, NULL);
    for (int i = 0; i < (amount ? amount : 1) && strcmp(order, "nap") == 0; i++)
        start_thread_with(nap, NULL);
    for (int i = 0; i < amount && strcmp(order, "keep") == 0; i++) keep();
    for (int i = 0; i < amount && strcmp(order, "free") == 0; i++) free(blocks[--block_count]);
    if (strcmp(order, "contend") == 0) contend();
    if (strcmp(order, "worker") == 0) start_worker();
    if (strcmp(order, "child_work") == 0) order_work(amount);
    if (strcmp(order, "brief") == 0) fork_briefly(amount);
    if (strcmp(order, "unshare") == 0) CHECK(unshare(CLONE_VM) == 0);
    if (strcmp(order, "daemon") == 0) become_daemon(amount);
    if (strcmp(order, "detach") == 0) leave_to_a_child();
    if (strcmp(order, "user") == 0) CHECK(setuid((uid_t)amount) == 0);
    if (strcmp(order, "lock") == 0) CHECK(mlockall(MCL_FUTURE | MCL_ONFAULT) == 0);
    if (strcmp(order, "files") == 0)
        CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)amount, (rlim_t)amount}) == 0);
    if (strcmp(order, "thread_exit") == 0) pthread_exit(NULL);
    if (strcmp(order, "exit") == 0) exit(0);
}

static NOINLINE void obeys(void) {
    for (char line[64]; fgets(line, sizeof line, stdin); fact("done", 1)) {
        char *rest = line;
        const char *order = strsep(&rest, " \n");
        obey(order, (int)strtol(rest, NULL, 10));
    }
}

const scenario scenarios[] = {SCENARIO(obeys), {NULL, NULL}};
