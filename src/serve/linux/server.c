/* One thread polls every connection, and none of its calls waits for a client. Each connection has
 * one request. */
#include "serve/server.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/tasks.h"
#include "os/clock.h"
#include "os/limits.h"
#include "os/process.h"
#include "serve/linux/admission.h"
#include "serve/linux/routes.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#define MOST_CONNECTIONS 64
#define LEAST_ROOM 8 /* when descriptors are scarce */
#define READING_TIME (10 * SB_SECOND)
#define WRITING_TIME (30 * SB_SECOND)
/* Closing with bytes unread would reset the connection, and the client could lose the response. */
#define DRAINING_TIME SB_SECOND
#define REST_WITHOUT_FILES (100 * SB_MILLISECOND)

/* In the order in which they give way to a new connection. */
typedef enum phase { DRAINING, READING, WRITING, WAITING } phase;

typedef struct connection {
    sb_file socket;
    sb_audience audience;
    phase phase;
    int64_t deadline;
    sb_asking asking;
    sb_question *question; /* while it waits */
    bool has_hung_up;
    sb_buffer out;
    size_t sent, drained;
} connection;

/* Allows one event for each `gap`, and saves up for a burst. */
typedef struct allowance {
    int64_t gap, burst;
    int64_t spent_until;
} allowance;

static struct server {
    sb_server_setup setup;
    sb_listeners listeners;
    sb_progress has_name;
    sb_file bell;
    sb_task task;
    atomic_bool is_pausing, turns_away;
    connection *connections[MOST_CONNECTIONS];
    size_t count, room;
    allowance arrivals, questions;
    int64_t rests_until;
} server;

const char *sb_server_absence(void) {
    return NULL;
}

static int64_t allowed_from(const allowance *self) {
    return self->spent_until - self->gap * (self->burst - 1);
}

static void spend(allowance *self, int64_t now) {
    self->spent_until = SB_MAX(self->spent_until, now) + self->gap;
}

static void end(connection *self) {
    if (self->question) self->question->ends_early = true;
    self->question = NULL;
    sb_file_close(self->socket);
    self->socket = SB_NO_FILE;
}

static void send_more(connection *self) {
    const ssize_t sent =
        send(self->socket, self->out.data + self->sent, self->out.size - self->sent, MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN) end(self);
    if (sent < 0 || (self->sent += (size_t)sent) < self->out.size) return;
    sb_buffer_free(&self->out);
    shutdown(self->socket, SHUT_WR);
    self->phase = DRAINING;
    self->deadline = sb_clock_now() + DRAINING_TIME;
}

static void respond(connection *self, sb_response response) {
    sb_response_write(
        &response, self->asking.is_complete && self->asking.parser.method == HTTP_HEAD, &self->out);
    sb_asking_free(&self->asking);
    self->phase = WRITING;
    self->deadline = sb_clock_now() + WRITING_TIME;
    if (self->out.size > 0)
        send_more(self);
    else
        end(self);
}

static sb_response ask(connection *self, const sb_wish *wish) {
    const int64_t now = sb_clock_now();
    if (server.turns_away) return sb_refusal(503, "the profiler is stopping");
    if (now < allowed_from(&server.questions))
        return sb_refusal(429, "at most 10 profiles are given in a second");
    if (now < server.setup.vitals->has_room_from)
        return sb_refusal(429,
                          "requests have used up STACKBEAT_BUDGET; there is room again within 5 s");
    SB_FOR_EACH_QUESTION (at, SB_UNASKED) self->question = at;
    if (!self->question)
        return sb_refusal(429, "at most %d profiles are made at once", SB_MOST_QUESTIONS);
    spend(&server.questions, now);
    self->question->wish = *wish;
    self->question->ends_early = false;
    self->question->stage = SB_ASKED;
    self->phase = WAITING;
    self->deadline = SB_NEVER;
    sb_event_notify(server.setup.on_question);
    return (sb_response){0};
}

static void read_request(connection *self, const char *bytes, size_t size) {
    sb_wish wish;
    sb_response response = sb_asking_read(&self->asking, bytes, size);
    if (!response.status && !self->asking.is_complete) return;
    if (!response.status)
        response = sb_admit_request(&self->asking, self->audience, server.setup.config);
    if (!response.status) response = sb_route_request(&self->asking, &server.setup, &wish);
    if (!response.status) response = ask(self, &wish);
    if (response.status) respond(self, response);
}

static void receive(connection *self) {
    char bytes[4 * SB_KIB];
    const ssize_t size = recv(self->socket, bytes, sizeof bytes, 0);
    if (size < 0 && errno == EAGAIN) return;
    if (size > 0 && self->phase == READING) {
        read_request(self, bytes, (size_t)size);
    } else if (size == 0 && self->phase == WAITING && !self->has_hung_up) {
        /* A client that has only closed its own side gets the window as far as it has come. */
        self->has_hung_up = true;
        self->question->ends_early = true;
        sb_event_notify(server.setup.on_question);
    } else if (size <= 0 || (self->drained += (size_t)size) > SB_LARGEST_BODY) {
        if (self->question) self->question->ends_early = true;
        if (self->question) sb_event_notify(server.setup.on_question);
        end(self);
    }
}

static void deliver_answers(void) {
    SB_FOR_EACH_QUESTION (at, SB_ANSWERED) {
        const sb_response answer = {200, at->wish.is_text ? SB_PLAIN_TEXT : SB_BYTES,
                                    .body = at->answer};
        connection *asker = NULL;
        for (size_t i = 0; i < server.count; i++)
            if (server.connections[i]->question == at) asker = server.connections[i];
        if (asker) asker->question = NULL;
        if (asker) respond(asker, answer.body.size > 0 ? answer : sb_refusal(503, "out of memory"));
        if (!asker) sb_buffer_free(&at->answer);
        at->answer = (sb_buffer){0};
        at->stage = SB_UNASKED;
    }
}

static void forget_ended(void) {
    size_t kept = 0;
    for (size_t i = 0; i < server.count; i++) {
        connection *each = server.connections[i];
        server.connections[kept] = each;
        kept += each->socket != SB_NO_FILE;
        if (each->socket != SB_NO_FILE) continue;
        sb_asking_free(&each->asking);
        sb_buffer_free(&each->out);
        sb_free(each);
    }
    server.count = kept;
}

/* So slow clients cannot keep out a prompt one. Those that wait for a profile are too few to. */
static void make_room(void) {
    connection *weakest = NULL;
    for (size_t i = 0; i < server.count; i++)
        if (server.connections[i]->phase < (weakest ? weakest->phase : WAITING))
            weakest = server.connections[i];
    if (!weakest) return;
    if (weakest->phase == READING)
        respond(weakest,
                sb_refusal(503, "there are over %zu connections, and this one was the slowest",
                           server.count));
    end(weakest);
    forget_ended();
}

static void accept_one(size_t listener, int64_t now) {
    const sb_file socket =
        accept4(server.listeners.sockets[listener], NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    spend(&server.arrivals, now);
    if (socket < 0 && errno != EAGAIN && errno != ECONNABORTED) {
        server.rests_until = now + REST_WITHOUT_FILES;
        make_room();
    }
    if (socket < 0) return;
    if (server.count == 0) server.room = MOST_CONNECTIONS;
    if (sb_file_is_in_the_way(socket, sb_limit_on(SB_OPEN_FILES)))
        server.room = SB_MIN(server.room, SB_MAX(server.count, LEAST_ROOM));
    if (server.count >= server.room) make_room();
    connection *added = sb_alloc(1, sizeof *added);
    if (!added) {
        close(socket);
        return;
    }
    *added =
        (connection){socket, listener == SB_LOCAL_SOCKET ? SB_OWN_USER : server.listeners.audience,
                     READING, .deadline = now + READING_TIME};
    sb_asking_init(&added->asking);
    server.connections[server.count++] = added;
    const sb_response refusal =
        added->audience == SB_OWN_USER ? sb_admit_peer(socket) : (sb_response){0};
    if (refusal.status)
        respond(added, refusal);
    else
        receive(added);
    forget_ended();
}

static void attend(connection *self, short events, int64_t now) {
    if (events && self->phase == WRITING)
        send_more(self);
    else if (events)
        receive(self);
    if (self->socket == SB_NO_FILE || now < self->deadline) return;
    if (self->phase == READING)
        respond(self, sb_refusal(408, "a request must be complete within 10 s"));
    else
        end(self);
}

static int milliseconds_until(int64_t deadline) {
    return deadline == SB_NEVER
               ? -1
               : (int)((SB_MAX(deadline - sb_clock_now(), 0) + SB_MILLISECOND - 1) /
                       SB_MILLISECOND);
}

static void go_round(void) {
    enum { BELL, LISTENERS, CONNECTIONS = LISTENERS + SB_SOCKET_COUNT };
    struct pollfd watched[CONNECTIONS + MOST_CONNECTIONS] = {[BELL] = {server.bell, POLLIN, 0}};
    const int64_t accepts_from = SB_MAX(server.rests_until, allowed_from(&server.arrivals));
    const bool accepts = accepts_from <= sb_clock_now();
    int64_t deadline = SB_MIN(server.listeners.next_try, accepts ? SB_NEVER : accepts_from);
    size_t count = LISTENERS;
    size_t listeners[SB_SOCKET_COUNT];
    for (size_t i = 0; accepts && i < SB_SOCKET_COUNT; i++) {
        listeners[count - LISTENERS] = i;
        if (server.listeners.sockets[i] != SB_NO_FILE)
            watched[count++] = (struct pollfd){server.listeners.sockets[i], POLLIN, 0};
    }
    const size_t first_connection = count;
    for (size_t i = 0; i < server.count; i++) {
        const connection *each = server.connections[i];
        watched[count++] =
            (struct pollfd){each->socket,
                            (short)(each->phase == WRITING                        ? POLLOUT
                                    : each->has_hung_up && each->phase == WAITING ? 0
                                                                                  : POLLIN),
                            0};
        deadline = SB_MIN(deadline, each->deadline);
    }
    /* It fails for more entries than the process may have files, which the host can lower. */
    if (poll(watched, (nfds_t)count, milliseconds_until(deadline)) < 0) {
        make_room();
        sb_sleep(REST_WITHOUT_FILES);
        deliver_answers();
        return;
    }
    const int64_t now = sb_clock_now();
    if (watched[BELL].revents) eventfd_read(server.bell, &(eventfd_t){0});
    for (size_t i = 0; i < server.count; i++)
        attend(server.connections[i], watched[first_connection + i].revents, now);
    deliver_answers();
    forget_ended();
    for (size_t i = LISTENERS; i < first_connection; i++)
        if (watched[i].revents) accept_one(listeners[i - LISTENERS], now);
    if (now >= server.listeners.next_try) sb_listeners_try_again(&server.listeners, &server.setup);
}

static void run(void *unused) {
    (void)unused;
    sb_progress_set(&server.has_name, 1);
    while (!server.is_pausing) go_round();
}

void sb_server_open(const sb_server_setup *setup) {
    server = (struct server){.setup = *setup,
                             .bell = SB_NO_FILE,
                             .task = {.name = SB_SERVER_THREAD, .run = run},
                             .arrivals = {SB_SECOND / 200, 1000, 0},
                             .questions = {SB_SECOND / 10, 50, 0}};
    sb_admission_read_token(setup->config);
    if (sb_files_are_private()) server.bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (server.bell != SB_NO_FILE)
        sb_listeners_open(&server.listeners, setup);
    else
        sb_log(SB_LOG_ERROR, "cannot listen (STACKBEAT_LISTEN): %s",
               sb_files_are_private() ? sb_error_text(errno)
                                      : "that needs Linux 5.9, and leave to call close_range");
}

int sb_server_start(void) {
    server.is_pausing = false;
    if (server.bell == SB_NO_FILE) return 0;
    server.has_name.reached = 0;
    const int error = sb_task_start(&server.task);
    /* The command knows a listening process by this thread's name, and may look at once. */
    if (error == 0) sb_progress_wait(&server.has_name, 1, sb_clock_now() + SB_SECOND);
    return error;
}

void sb_server_wake(void) {
    if (server.bell != SB_NO_FILE) eventfd_write(server.bell, 1);
}

void sb_server_pause(void) {
    server.is_pausing = true;
    if (server.task.handle) sb_server_wake();
    sb_task_join(&server.task);
}

void sb_server_turn_away(void) {
    server.turns_away = true;
}

void sb_server_close(void) {
    if (server.bell == SB_NO_FILE) return;
    deliver_answers();
    for (size_t i = 0; i < server.count; i++) end(server.connections[i]);
    forget_ended();
    sb_listeners_close(&server.listeners);
    close(server.bell);
    server.bell = SB_NO_FILE;
}
