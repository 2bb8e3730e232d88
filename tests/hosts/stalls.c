/* Event loops and spans, with and without a slow one. Each says when that began and ended. */
#include "host.h"
#include "stackbeat.h"

#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <unistd.h>

BURNER(early_work)
BURNER(late_work)
BURNER(slow_work)

static void note(const char *name) {
    fact(name, read_clock(CLOCK_REALTIME));
}

static NOINLINE void slow_wait(void) {
    CHECK(nanosleep(&(struct timespec){0, 200 * MILLISECOND}, NULL) == 0 ||
          getenv("STACKBEAT_ENGINE"));
    __asm__ volatile("");
}

static void *work_beside(void *unused) {
    late_work(300);
    return unused;
}

static void has_phases(void) {
    early_work(300);
    void *volatile early = malloc(1 << 24);
    for (int i = 0; i < 20; i++) usleep(5000);
    note("middle");
    slow_wait();
    run_thread(work_beside);
    late_work(300);
    void *volatile late = malloc(1 << 25);
    free(early);
    free(late);
}

static void has_phases_in_a_child(void) {
    const pid_t child = fork();
    if (child == 0) has_phases();
    if (child == 0) exit(0);
    reap(child);
}

static void has_phases_and_dies(void) {
    has_phases();
    note("done");
    pause();
}

static void has_phases_and_lives(void) {
    has_phases();
    note("done");
    while (getchar() != EOF) continue;
}

static void saves_its_past(void) {
    CHECK(stackbeat_save_recent("early.pb.gz", 1000) == STACKBEAT_ERR_STATE);
    CHECK(stackbeat_configure("timeline", "on") == STACKBEAT_OK);
    CHECK(stackbeat_start() == STACKBEAT_OK);
    has_phases();
    CHECK(stackbeat_save_recent("all.pb.gz", UINT32_MAX) == STACKBEAT_OK);
    CHECK(stackbeat_save_recent("saved/%p/", UINT32_MAX) == STACKBEAT_OK);
    for (int i = 0; i < 3; i++) CHECK(stackbeat_save_recent("thrice/", UINT32_MAX) == STACKBEAT_OK);
    CHECK(stackbeat_save_recent("page.html", 1000) == STACKBEAT_ERR_INVALID);
    CHECK(stackbeat_save_recent(NULL, 1000) == STACKBEAT_ERR_INVALID);
    CHECK(stackbeat_save_recent("none.pb.gz", 0) == STACKBEAT_ERR_INVALID);
    CHECK(stackbeat_save_recent("all.pb.gz/below", 1000) == STACKBEAT_ERR_UNDELIVERED);
    CHECK(strstr(stackbeat_last_error(), "all.pb.gz/below: "));
    CHECK(stackbeat_stop() == STACKBEAT_OK);
    CHECK(stackbeat_configure("recent", "0") == STACKBEAT_OK);
    CHECK(stackbeat_start() == STACKBEAT_ERR_INVALID);
    CHECK(stackbeat_configure("output", "later.pb.gz") == STACKBEAT_OK);
    CHECK(stackbeat_start() == STACKBEAT_OK);
    CHECK(stackbeat_save_recent("none.pb.gz", 1000) == STACKBEAT_ERR_STATE);
    CHECK(strstr(stackbeat_last_error(), "STACKBEAT_RECENT"));
}

static void *saves_often(void *unused) {
    for (int i = 0; i < 200; i++) {
        const stackbeat_status status = stackbeat_save_recent("often.pb.gz", 100);
        CHECK(status == STACKBEAT_OK || status == STACKBEAT_ERR_STATE);
        early_work(1);
    }
    return unused;
}

static void saves_without_end(void) {
    early_work(100);
    while (stackbeat_save_recent("often.pb.gz", 60000) == STACKBEAT_OK) continue;
    CHECK(strstr(stackbeat_last_error(), "STACKBEAT_BUDGET"));
}

static void saves_while_it_stops_and_forks(void) {
    pthread_t savers[3];
    for (int i = 0; i < 3; i++) CHECK(pthread_create(&savers[i], NULL, saves_often, NULL) == 0);
    for (int i = 0; i < 10; i++) {
        late_work(10);
        const pid_t child = fork();
        if (child == 0) _exit(stackbeat_save_recent("child.pb.gz", 100));
        reap(child);
        CHECK(stackbeat_stop() == STACKBEAT_OK && stackbeat_start() == STACKBEAT_OK);
    }
    for (int i = 0; i < 3; i++) pthread_join(savers[i], NULL);
}

static NOINLINE void wait_in(const char *call, int poller) {
    struct epoll_event event;
    const struct timespec brief = {0, 2 * MILLISECOND};
    errno = EDOM;
    if (strcmp(call, "epoll_wait") == 0) CHECK(epoll_wait(poller, &event, 1, 2) == 0);
    if (strcmp(call, "epoll_pwait") == 0) CHECK(epoll_pwait(poller, &event, 1, 2, NULL) == 0);
    if (strcmp(call, "poll") == 0) CHECK(poll(NULL, 0, 2) == 0);
    if (strcmp(call, "ppoll") == 0) CHECK(ppoll(NULL, 0, &brief, NULL) == 0);
    if (strcmp(call, "select") == 0)
        CHECK(select(0, NULL, NULL, NULL, &(struct timeval){0, 2000}) == 0);
    if (strcmp(call, "pselect") == 0) CHECK(pselect(0, NULL, NULL, NULL, &brief, NULL) == 0);
    CHECK(errno == EDOM);
}

static void turn(int count) {
    static int poller;
    const char *call = getenv("HOST_CALL");
    if (!poller) poller = epoll_create1(EPOLL_CLOEXEC);
    while (count-- > 0) wait_in(call ? call : "epoll_wait", poller);
}

static void has_slow_turns(void) {
    turn(20);
    note("began");
    slow_wait();
    note("ended");
    turn(20);
    note("began");
    slow_work(300);
    note("ended");
    turn(20);
}

static void turns_between_two_places(void) {
    const int poller = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event event;
    for (int i = 0; i < 10; i++) {
        CHECK(epoll_wait(poller, &event, 1, 0) == 0);
        if (i == 5) slow_work(300);
        CHECK(epoll_pwait(poller, &event, 1, 2, NULL) == 0);
    }
}

static void never_turns_again(void) {
    turn(20);
    for (;;) slow_wait();
}

static NOINLINE void *polls_once(void *unused) {
    CHECK(poll(NULL, 0, 1) == 0);
    slow_wait();
    return unused;
}

static NOINLINE void idles(void) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    const struct timespec until = {time(NULL) + 2, 0};
    pthread_mutex_lock(&mutex);
    CHECK(pthread_cond_timedwait(&never, &mutex, &until) == ETIMEDOUT);
    pthread_mutex_unlock(&mutex);
}

static void is_innocent(void) {
    run_thread(polls_once);
    turn(20);
    idles();
    turn(20);
    note("stopping");
    raise(SIGSTOP);
    turn(20);
    const pid_t child = fork();
    if (child == 0) slow_wait();
    if (child == 0) exit(0);
    turn(200);
    reap(child);
}

static void has_slow_spans(void) {
    const uint8_t id[16] = {7, 7, 7, 7, 7, 7, 7, 7};
    void (*enter_span)(uint8_t, uint8_t) =
        (void (*)(uint8_t, uint8_t))dlsym(RTLD_DEFAULT, "tracer_enter_span");
    sleep_undisturbed(100);
    note("began");
    enter_span ? enter_span(7, 1) : stackbeat_span_set(id, id);
    slow_wait();
    slow_work(200);
    enter_span ? enter_span(7, 0) : stackbeat_span_set(NULL, NULL);
    note("ended");
    sleep_undisturbed(100);
    late_work(100);
}

const scenario scenarios[] = {SCENARIO(has_phases),
                              SCENARIO(has_phases_in_a_child),
                              SCENARIO(has_phases_and_dies),
                              SCENARIO(has_slow_turns),
                              SCENARIO(never_turns_again),
                              SCENARIO(is_innocent),
                              SCENARIO(has_slow_spans),
                              SCENARIO(has_phases_and_lives),
                              SCENARIO(saves_its_past),
                              SCENARIO(saves_without_end),
                              SCENARIO(saves_while_it_stops_and_forks),
                              SCENARIO(turns_between_two_places),
                              {NULL, NULL}};
