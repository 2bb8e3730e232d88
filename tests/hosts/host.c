#include "host.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

char **arguments;
int64_t burner_unit = MILLISECOND;

void fail(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: check failed: %s (errno %d)\n", file, line, condition, errno);
    _exit(1);
}

int64_t read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 * MILLISECOND + now.tv_nsec;
}

allowance allow(int64_t amount) {
    return (allowance){read_clock(CLOCK_THREAD_CPUTIME_ID), amount,
                       read_clock(CLOCK_MONOTONIC) + amount};
}

int64_t spent(const allowance *time) {
    return read_clock(CLOCK_THREAD_CPUTIME_ID) - time->cpu_at_start;
}

bool remains(allowance *time) {
    const int64_t now = read_clock(CLOCK_MONOTONIC);
    if (now >= time->lasts_until) time->lasts_until = now + time->amount - spent(time);
    return now < time->lasts_until;
}

NOINLINE int64_t spin(int64_t duration) {
    allowance time = allow(duration);
    uint64_t state = 1;
    do {
        for (int i = 0; i < 20000; i++) {
            state = state * 6364136223846793005U + 1;
            __asm__ volatile("" : "+r"(state));
        }
    } while (remains(&time));
    return spent(&time);
}

/* Not through stdio: this is also called in signal handlers and on small stacks. */
void fact(const char *name, int64_t value) {
    char line[128];
    const int length = snprintf(line, sizeof line, "fact %s %" PRId64 "\n", name, value);
    CHECK(write(STDOUT_FILENO, line, (size_t)length) == length);
}

static int retries_waits;

void sleep_undisturbed(int milliseconds) {
    struct timespec left = {milliseconds / 1000, milliseconds % 1000 * MILLISECOND};
    if (!retries_waits) CHECK(poll(NULL, 0, milliseconds) == 0);
    while (retries_waits && nanosleep(&left, &left) != 0) CHECK(errno == EINTR);
}

pthread_t start_thread_with(void *(*routine)(void *), void *argument) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, routine, argument) == 0);
    return thread;
}

void run_thread(void *(*routine)(void *)) {
    CHECK(pthread_join(start_thread_with(routine, NULL), NULL) == 0);
}

void reap(int child) {
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child);
    CHECK(status == 0);
}

int main(int argc, char **argv) {
    CHECK(argc >= 2);
    const int64_t cpu_at_start = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    arguments = argv + 2;
    retries_waits = getenv("HOST_RETRIES_WAITS") != NULL;
    if (getenv("HOST_WORKS_BRIEFLY")) burner_unit /= 10;
    const scenario *chosen = scenarios;
    while (chosen->name && strcmp(chosen->name, argv[1]) != 0) chosen++;
    CHECK(chosen->name != NULL);
    chosen->run();
    fact("process", read_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu_at_start);
    return 0;
}
