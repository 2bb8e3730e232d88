#include "serve/linux/message.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

sb_response sb_refusal(int status, const char *format, ...) {
    char text[512];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    /* Without this header, pprof keeps the text from its user. */
    sb_response response = {status, SB_PLAIN_TEXT, .further_header = "X-Go-Pprof: 1\r\n"};
    sb_buffer_print(&response.body, "%s\n", text);
    return response;
}

static const char *reason_for(int status) {
    static const struct {
        int status;
        const char *reason;
    } reasons[] = {{200, "OK"},
                   {302, "Found"},
                   {400, "Bad Request"},
                   {401, "Unauthorized"},
                   {403, "Forbidden"},
                   {404, "Not Found"},
                   {405, "Method Not Allowed"},
                   {408, "Request Timeout"},
                   {409, "Conflict"},
                   {413, "Content Too Large"},
                   {429, "Too Many Requests"},
                   {431, "Request Header Fields Too Large"}};
    for (size_t i = 0; i < SB_COUNT_OF(reasons); i++)
        if (reasons[i].status == status) return reasons[i].reason;
    return "Service Unavailable";
}

void sb_response_write(sb_response *response, bool omits_body, sb_buffer *out) {
    out->size = 0;
    if (!sb_buffer_print(
            out,
            "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\n%s%s"
            "X-Content-Type-Options: nosniff\r\nContent-Security-Policy: default-src 'none'; "
            "style-src 'unsafe-inline'\r\n"
            "Cache-Control: no-store\r\nConnection: close\r\n\r\n",
            response->status, reason_for(response->status), response->type, response->body.size,
            response->further_header ? response->further_header : "",
            response->status == 401 ? "WWW-Authenticate: Basic realm=\"stackbeat\"\r\n" : "") ||
        (!omits_body && response->body.size > 0 &&
         !sb_buffer_append(out, response->body.data, response->body.size)))
        out->size = 0;
    sb_buffer_free(&response->body);
}

const char *sb_asking_text(const sb_buffer *part) {
    return part->size > 0 ? (const char *)part->data : "";
}

static int extend(sb_buffer *part, const char *text, size_t length) {
    return !part || sb_buffer_print(part, "%.*s", (int)length, text) ? 0 : -1;
}

static int on_target(llhttp_t *parser, const char *text, size_t length) {
    return extend(&((sb_asking *)parser->data)->target, text, length);
}

static int on_name(llhttp_t *parser, const char *text, size_t length) {
    return extend(&((sb_asking *)parser->data)->name, text, length);
}

static int after_name(llhttp_t *parser) {
    sb_asking *self = parser->data;
    const sb_slice name = sb_slice_of(sb_asking_text(&self->name));
    self->value = self->has_head                       ? NULL
                  : sb_slice_is(name, "Host")          ? &self->host
                  : sb_slice_is(name, "Authorization") ? &self->authorization
                                                       : NULL;
    self->name.size = 0;
    return self->value && self->value->size > 0 ? -1 : 0;
}

static int on_value(llhttp_t *parser, const char *text, size_t length) {
    return extend(((sb_asking *)parser->data)->value, text, length);
}

static int after_head(llhttp_t *parser) {
    ((sb_asking *)parser->data)->has_head = true;
    return 0;
}

static int after_message(llhttp_t *parser) {
    ((sb_asking *)parser->data)->is_complete = true;
    return HPE_PAUSED;
}

void sb_asking_init(sb_asking *self) {
    static const llhttp_settings_t settings = {.on_url = on_target,
                                               .on_header_field = on_name,
                                               .on_header_field_complete = after_name,
                                               .on_header_value = on_value,
                                               .on_headers_complete = after_head,
                                               .on_message_complete = after_message};
    *self = (sb_asking){0};
    llhttp_init(&self->parser, HTTP_REQUEST, &settings);
    self->parser.data = self;
}

sb_response sb_asking_read(sb_asking *self, const char *bytes, size_t size) {
    while (size > 0 && !self->is_complete) {
        const size_t limit = SB_LARGEST_HEAD + (self->has_head ? SB_LARGEST_BODY : 0);
        const size_t part = SB_MIN(size, limit - self->size);
        if (part == 0)
            return self->has_head
                       ? sb_refusal(413, "the body of a request may have 256 KB")
                       : sb_refusal(431, "the address and the headers of a request may have 8 KB");
        if (llhttp_execute(&self->parser, bytes, part) != HPE_OK && !self->is_complete)
            return sb_refusal(400, "this is no request in plain HTTP/1: %s",
                              llhttp_get_error_reason(&self->parser));
        self->size += part;
        bytes += part;
        size -= part;
    }
    return (sb_response){0};
}

void sb_asking_free(sb_asking *self) {
    sb_buffer_free(&self->target);
    sb_buffer_free(&self->host);
    sb_buffer_free(&self->authorization);
    sb_buffer_free(&self->name);
}
