/* A service with one trouble of your choice, on which to try docs/tasks.md. It answers 400
 * requests. Usage: troubled_service none | busy | waiting | spikes | leak | hungry | contended */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define REQUESTS 400
#define MILLISECONDS(count) (&(struct timespec){0, (count)*1000000L})
/* So that each keeps a frame of its own. */
#define STEP __attribute__((noinline)) static

static const char *trouble;
static _Thread_local volatile unsigned checksum;
static pthread_mutex_t catalogue = PTHREAD_MUTEX_INITIALIZER;

static bool has(const char *name) {
    return strcmp(trouble, name) == 0;
}

STEP void parse_request(void) {
    for (unsigned i = 0; i < 400000; i++) checksum = checksum * 31 + i;
}

STEP void render_page(unsigned rows) {
    for (unsigned i = 0; i < rows; i++) checksum = checksum * 33 + i;
}

STEP void ask_database(void) {
    nanosleep(MILLISECONDS(5), NULL);
    checksum++;
}

STEP void rotate_log(void) {
    nanosleep(MILLISECONDS(200), NULL);
    checksum++;
}

STEP void remember_session(size_t size) {
    static void *volatile sessions[REQUESTS];
    static size_t count;
    void *session = malloc(size);
    if (session) sessions[count++] = memset(session, 1, size);
    (void)sessions;
}

STEP void look_up_price(void) {
    pthread_mutex_lock(&catalogue);
    checksum++;
    pthread_mutex_unlock(&catalogue);
    checksum++;
}

STEP void reload_catalogue(void) {
    pthread_mutex_lock(&catalogue);
    nanosleep(MILLISECONDS(20), NULL);
    pthread_mutex_unlock(&catalogue);
    checksum++;
}

static void *keep_reloading(void *unused) {
    for (;;) {
        reload_catalogue();
        nanosleep(MILLISECONDS(10), NULL);
    }
    return unused;
}

STEP void handle_request(int number) {
    parse_request();
    if (has("waiting")) ask_database();
    if (has("spikes") && number % 150 == 149) rotate_log();
    if (has("leak") || has("hungry")) remember_session((size_t)256 * 1024);
    if (has("contended")) look_up_price();
    render_page(has("busy") ? 1600000 : 400000);
    checksum++;
}

int main(int argc, char **argv) {
    trouble = argc == 2 ? argv[1] : "";
    if (!has("none") && !has("busy") && !has("waiting") && !has("spikes") && !has("leak") &&
        !has("hungry") && !has("contended")) {
        fputs("Usage: troubled_service none|busy|waiting|spikes|leak|hungry|contended\n", stderr);
        return 2;
    }
    pthread_t reloader;
    if (has("contended") && pthread_create(&reloader, NULL, keep_reloading, NULL) != 0) return 1;
    for (int number = 0; number < REQUESTS; number++) {
        poll(NULL, 0, 1 + (int)(checksum >> 30)); /* for the next request; they come unevenly */
        handle_request(number);
    }
    if (has("hungry")) raise(SIGKILL); /* as the kernel does when memory runs out */
    return 0;
}
