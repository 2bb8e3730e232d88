/* Hosts that shed their privileges in ways for which the profiler's threads must end. */
#include "host.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NOBODY 65534

BURNER(before)
BURNER(after)

static int count_descriptors(void) {
    int count = 0;
    for (int file = 0; file < 1024; file++) count += fcntl(file, F_GETFD) >= 0;
    return count;
}

static void drop_all_but_setgid(void) {
    const int descriptors = count_descriptors();
    struct __user_cap_data_struct sets[2] = {{1 << CAP_SETGID, 1 << CAP_SETGID, 0}};
    CHECK(prctl(PR_SET_KEEPCAPS, 1) == 0 && setuid(NOBODY) == 0);
    CHECK(syscall(SYS_capset, &(struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3, 0},
                  sets) == 0);
    CHECK(setgid(NOBODY) == 0 && count_descriptors() == descriptors);
}

static void drops_in_a_jail(void) {
    before(300);
    CHECK(mkdir("jail", 0755) == 0 && chroot("jail") == 0 && chdir("/") == 0);
    drop_all_but_setgid();
    after(300);
}

static void drops_in_a_jail_without_a_network(void) {
    CHECK(unshare(CLONE_NEWNET) == 0);
    drops_in_a_jail();
}

/* The C library aborts if one of these fails in some threads only. */
static void sets_its_groups(void) {
    before(100);
    drop_all_but_setgid();
    CHECK(setgroups(0, NULL) == 0 && initgroups("nobody", NOBODY) == 0);
    after(100);
}

/* The kernel refuses this while another thread shares the working directory. */
static void enters_a_mount_namespace(void) {
    before(100);
    CHECK(setns(open("/proc/self/ns/mnt", O_RDONLY), CLONE_NEWNS) == 0);
    after(100);
}

static void drops_when_told(void) {
    before(300);
    CHECK(read(STDIN_FILENO, &(char){0}, 1) == 1);
    drop_all_but_setgid();
    fact("dropped", 1);
    after(300);
}

/* Every other thread then runs only in the crumbs of one busy CPU. */
static void starve_other_threads(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    DIR *threads = opendir("/proc/self/task");
    for (const struct dirent *found; (found = readdir(threads));) {
        const pid_t thread = (pid_t)strtol(found->d_name, NULL, 10);
        if (thread) sched_setaffinity(thread, sizeof one, &one);
        if (thread && thread != getpid())
            sched_setscheduler(thread, SCHED_IDLE, &(struct sched_param){0});
    }
    closedir(threads);
    const pid_t parent = getpid();
    if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) != 0) return; /* unseen, and so not profiled */
    while (getppid() == parent) continue;
    _exit(0);
}

static void drops_while_starved(void) {
    before(100);
    starve_other_threads();
    drop_all_but_setgid();
    after(100);
}

static void unshares_while_starved(void) {
    before(100);
    starve_other_threads();
    CHECK(unshare(CLONE_NEWUSER) == 0);
    after(100);
}

/* Each child's threads are still starting, or have yet to. */
static void children_unshare(void) {
    for (int i = 0; i < 30; i++) {
        const pid_t child = fork();
        if (child == 0) {
            sleep_undisturbed(i < 10 ? 0 : 10 + i);
            CHECK(unshare(CLONE_NEWUSER) == 0);
            _exit(0);
        }
        reap(child);
    }
}

static void launches_at_once(void) {
    CHECK(unshare(CLONE_NEWUSER | CLONE_NEWPID) == 0);
}

static void unshares_files_in_a_new_pid_namespace(void) {
    before(200);
    sleep_undisturbed(100);
    CHECK(unshare(CLONE_NEWPID | CLONE_FILES) == 0);
}

static void unshares_files_without_threads_to_spare(void) {
    before(200);
    sleep_undisturbed(100);
    CHECK(setuid(NOBODY) == 0 && setrlimit(RLIMIT_NPROC, &(struct rlimit){0, 0}) == 0);
    CHECK(unshare(CLONE_FILES) == 0);
}

static void *unshare_files(void *unused) {
    CHECK(unshare(CLONE_FILES) == 0);
    return unused;
}

static void worker_unshares_files(void) {
    int ends[2];
    CHECK(pipe(ends) == 0);
    run_thread(unshare_files);
    CHECK(close(ends[1]) == 0 && read(ends[0], &(char){0}, 1) == 0);
}

void called_back(void);
void called_back(void) {
    before(400);
    unshare(CLONE_VM);
}

static void unshares_in_a_constructor(void) {
    CHECK(dlopen(arguments[0], RTLD_NOW) != NULL);
    after(200);
    CHECK(read(STDIN_FILENO, &(char){0}, 1) == 1);
}

const scenario scenarios[] = {SCENARIO(drops_in_a_jail),
                              SCENARIO(drops_in_a_jail_without_a_network),
                              SCENARIO(sets_its_groups),
                              SCENARIO(enters_a_mount_namespace),
                              SCENARIO(drops_when_told),
                              SCENARIO(drops_while_starved),
                              SCENARIO(unshares_while_starved),
                              SCENARIO(children_unshare),
                              SCENARIO(launches_at_once),
                              SCENARIO(unshares_files_in_a_new_pid_namespace),
                              SCENARIO(unshares_files_without_threads_to_spare),
                              SCENARIO(worker_unshares_files),
                              SCENARIO(unshares_in_a_constructor),
                              {NULL, NULL}};
