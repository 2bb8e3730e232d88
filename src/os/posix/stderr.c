#include "os/posix/real.h"
#include "os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static struct stat remembered;

void sb_stderr_remember(void) {
    if (fstat(STDERR_FILENO, &remembered) != 0) remembered = (struct stat){0};
}

bool sb_stderr_is_a_log(void) {
    struct stat now;
    if (fstat(STDERR_FILENO, &now) != 0) return false;
    if (now.st_dev == remembered.st_dev && now.st_ino == remembered.st_ino) return true;
    if (S_ISCHR(now.st_mode)) return isatty(STDERR_FILENO);
    return S_ISREG(now.st_mode) && (fcntl(STDERR_FILENO, F_GETFL) & O_APPEND);
}

/* Returns the signal that the failure has raised, or 0. */
static int write_all(const char *text, size_t size) {
    while (size > 0) {
        ssize_t wrote = write(STDERR_FILENO, text, size);
        if (wrote < 0 && errno == EINTR) continue;
        if (wrote <= 0)
            return wrote == 0 ? 0 : errno == EPIPE ? SIGPIPE : errno == EFBIG ? SIGXFSZ : 0;
        text += wrote;
        size -= (size_t)wrote;
    }
    return 0;
}

#ifdef F_SETNOSIGPIPE

/* These systems send SIGPIPE to the process, so blocking it in one thread would not help. */
void sb_stderr_write(const char *text, size_t size) {
    const bool raises = fcntl(STDERR_FILENO, F_GETNOSIGPIPE) == 0;
    if (raises) fcntl(STDERR_FILENO, F_SETNOSIGPIPE, 1);
    write_all(text, size);
    if (raises) fcntl(STDERR_FILENO, F_SETNOSIGPIPE, 0);
}

#else

static void discard(int number) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
#if defined(__APPLE__) || defined(__OpenBSD__)
    sigset_t pending;
    if (sigpending(&pending) == 0 && sigismember(&pending, number)) sigwait(&only, &number);
#else
    sigtimedwait(&only, NULL, &(struct timespec){0});
#endif
}

void sb_stderr_write(const char *text, size_t size) {
    sigset_t fatal;
    sigset_t previous;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    sb_real_pthread_sigmask(SIG_BLOCK, &fatal, &previous);
    const int raised = write_all(text, size);
    if (raised) discard(raised);
    sb_real_pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

#endif
