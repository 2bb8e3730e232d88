/* Not by libcurl, which a container need not have, and which cannot enter one. */
#include "base/version.h"
#include "cli/ask/processes.h"
#include "cli/ask/service.h"
#include "cli/read/decode.h"
#include "os/clock.h"
#include "os/linux/sockets.h"
#include "os/process.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#define CONNECT_SECONDS 5
/* A first profile of a large program may take this long to get its names. */
#define PROFILE_PATIENCE (60 * SB_SECOND)
#define PAGE_PATIENCE (5 * SB_SECOND)
#define MOST_CALLS 8

static const char *connect_to_port(const sb_service *service, sb_file *out) {
    char port[16];
    struct addrinfo *found = NULL;
    sb_format(port, sizeof port, "%d", service->port);
    const int failure =
        getaddrinfo(service->host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (failure != 0) return gai_strerror(failure);
    int error = ENOENT;
    for (const struct addrinfo *at = found; at && error != 0; at = at->ai_next) {
        *out = socket(at->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        setsockopt(*out, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){CONNECT_SECONDS, 0},
                   sizeof(struct timeval));
        error = *out >= 0 && connect(*out, at->ai_addr, at->ai_addrlen) == 0 ? 0 : errno;
        if (error != 0) sb_file_close(*out);
    }
    freeaddrinfo(found);
    if (error == ECONNREFUSED) return "nothing listens there; set STACKBEAT_LISTEN to that address";
    return error == 0 ? NULL : sb_error_text(error == EINPROGRESS ? ETIMEDOUT : error);
}

/* NULL, or why not. */
static const char *connect_to(const sb_service *service, sb_file *out) {
    if (service->port) return connect_to_port(service, out);
    const sb_unix_address address =
        sb_unix_address_of(service->socket_path ? service->socket_path : "");
    const int error = service->socket_path ? sb_unix_connect(&address, out)
                                           : sb_process_connect(service->process_id, out);
    if (error == EACCES || error == EPERM)
        return "only root and the user of that process may ask it";
    if (error == ENOENT || error == ECONNREFUSED) return "it has ended, or is not listening";
    return error == 0 ? NULL : sb_error_text(error);
}

static void end(sb_call *call, const char *problem) {
    if (call->is_open) close(call->socket);
    call->is_open = false;
    sb_format(call->problem, sizeof call->problem, "%s", problem);
}

static int on_body(llhttp_t *parser, const char *bytes, size_t size) {
    sb_buffer *body = &((sb_call *)parser->data)->body;
    return body->size + size <= SB_LARGEST_PROFILE && sb_buffer_append(body, bytes, size) ? 0 : -1;
}

static int after_message(llhttp_t *parser) {
    sb_call *call = parser->data;
    char problem[sizeof call->problem] = "";
    sb_slice text = {call->body.size > 0 ? (const char *)call->body.data : "", call->body.size};
    text = sb_slice_split(&text, '\n');
    if (parser->status_code != 200)
        sb_format(problem, sizeof problem, "%.*s (status %d)", (int)SB_MIN(text.length, 300),
                  text.start, parser->status_code);
    end(call, problem);
    return HPE_PAUSED;
}

void sb_call_begin(sb_call *call, const sb_service *service, const char *path, int64_t duration) {
    static const llhttp_settings_t settings = {.on_body = on_body,
                                               .on_message_complete = after_message};
    *call = (sb_call){.deadline = sb_clock_now() + duration +
                                  (duration > 0 ? PROFILE_PATIENCE : PAGE_PATIENCE)};
    const char *problem = connect_to(service, &call->socket);
    if (problem) {
        end(call, problem);
        return;
    }
    call->is_open = true;
    llhttp_init(&call->parser, HTTP_RESPONSE, &settings);
    call->parser.data = call;
    sb_buffer request = {0};
    const bool is_written =
        sb_buffer_print(&request,
                        "GET %s HTTP/1.1\r\nUser-Agent: stackbeat/" SB_VERSION
                        "\r\nConnection: close\r\n",
                        path) &&
        (!service->token ||
         sb_buffer_print(&request, "Authorization: Bearer %s\r\n", service->token)) &&
        (service->port ? sb_buffer_print(&request,
                                         strchr(service->host, ':') ? "Host: [%s]:%d\r\n\r\n"
                                                                    : "Host: %s:%d\r\n\r\n",
                                         service->host, service->port)
                       : sb_buffer_print(&request, "Host: localhost\r\n\r\n"));
    /* If this fails, a refusal may be waiting. */
    if (is_written) send(call->socket, request.data, request.size, MSG_NOSIGNAL);
    if (!is_written) end(call, "out of memory");
    sb_buffer_free(&request);
}

void sb_call_hurry(const sb_call *call) {
    if (call->is_open) shutdown(call->socket, SHUT_WR);
}

static void read_more(sb_call *call) {
    char bytes[64 * SB_KIB];
    const ssize_t size = recv(call->socket, bytes, sizeof bytes, MSG_DONTWAIT);
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
    const llhttp_errno_t result = size > 0 ? llhttp_execute(&call->parser, bytes, (size_t)size)
                                           : llhttp_finish(&call->parser);
    if (call->is_open && size <= 0)
        end(call, "it has ended, or closed the connection, before its answer was complete");
    if (call->is_open && result != HPE_OK) end(call, "its answer is not HTTP, or is over 1 GB");
}

bool sb_calls_wait(sb_call *calls, size_t count, sb_file other, int64_t deadline) {
    struct pollfd watched[1 + MOST_CALLS] = {{other, POLLIN, 0}};
    count = SB_MIN(count, MOST_CALLS);
    for (size_t i = 0; i < count; i++) {
        watched[1 + i] =
            (struct pollfd){calls[i].is_open ? calls[i].socket : SB_NO_FILE, POLLIN, 0};
        if (calls[i].is_open) deadline = SB_MIN(deadline, calls[i].deadline);
    }
    const int64_t wait = SB_MIN(SB_MAX(deadline - sb_clock_now(), 0), 60 * SB_SECOND);
    if (poll(watched, (nfds_t)(1 + count), (int)((wait + SB_MILLISECOND - 1) / SB_MILLISECOND)) < 0)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (watched[1 + i].revents)
            read_more(&calls[i]);
        else if (calls[i].is_open && sb_clock_now() >= calls[i].deadline)
            end(&calls[i], "it has not answered in time, and may be stopped");
    }
    return watched[0].revents != 0;
}

void sb_call_free(sb_call *call) {
    end(call, "");
    sb_buffer_free(&call->body);
}
