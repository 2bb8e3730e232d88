/* The first process of a machine that only runs the script /run. */
#include <net/if.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

/* A process cannot enter a user namespace from the kernel's own first file system, where the
 * initial files are. So they are mounted again, over it. */
static int prepare(void) {
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    return mount("/files", "/files", NULL, MS_BIND, NULL) || chdir("/files") ||
           mount(".", "/", NULL, MS_MOVE, NULL) || chroot(".") || chdir("/tests/e2e") ||
           mount("proc", "/proc", "proc", 0, NULL) || mount("dev", "/dev", "devtmpfs", 0, NULL) ||
           ioctl(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), SIOCSIFFLAGS, &loopback);
}

int main(void) {
    int status = -1;
    const pid_t child = prepare() == 0 ? fork() : -1;
    if (child == 0) execl("/bin/sh", "sh", "/run", (char *)NULL);
    if (child <= 0) perror("init");
    if (child == 0) return 1;
    while (child > 0 && wait(&status) != child) continue;
    printf("fact status %d\n", status);
    fflush(stdout);
    tcdrain(STDOUT_FILENO);
    return reboot(RB_AUTOBOOT);
}
