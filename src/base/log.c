#include "base/log.h"

#include "base/after_fork.h"
#include "base/tasks.h"
#include "base/text.h"
#include "os/clock.h"
#include "os/process.h"
#include "os/thread.h"
#include "stackbeat.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define MESSAGE_SIZE 640
#define LAST_ERROR_SIZE 256
#define QUEUE_SIZE (8 * SB_KIB)

static atomic_int threshold = SB_LOG_WARN;
static sb_mutex lock;
static char last_error[LAST_ERROR_SIZE];
static sb_event *relay_event;
static char queue[QUEUE_SIZE];
static size_t queued;
static unsigned lines_lost;

void sb_log_set_level(sb_log_level level) {
    atomic_store(&threshold, (int)level);
}

static void enqueue(const char *line) {
    size_t length = strlen(line);
    sb_mutex_lock(&lock);
    if (length <= sizeof queue - queued) {
        for (size_t i = 0; i < length; i++) queue[queued++] = line[i];
    } else {
        lines_lost++;
    }
    if (relay_event) sb_event_notify(relay_event);
    sb_mutex_unlock(&lock);
}

void sb_log(sb_log_level level, const char *format, ...) {
    static const char *const names[] = {"", "error", "warning", "info", "debug"};
    bool shown = (int)level <= atomic_load(&threshold);
    if (!shown && level != SB_LOG_ERROR) return;

    char message[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    for (char *at = message; *at; at++)
        if (sb_is_control(*at)) *at = ' ';

    /* An exit from a signal handler may have interrupted the lock's holder. */
    if (level == SB_LOG_ERROR && sb_mutex_lock_until(&lock, sb_clock_now() + SB_SECOND)) {
        sb_utf8_clean(sb_slice_of(message), last_error, sizeof last_error);
        sb_mutex_unlock(&lock);
    }
    if (!shown) return;
    char line[MESSAGE_SIZE + 32];
    sb_format(line, sizeof line, "stackbeat: %s: %s\n", names[level], message);
    if (sb_thread_is_ours())
        enqueue(line);
    else
        sb_stderr_write(line, strlen(line));
}

void sb_log_set_relay(sb_event *relay) {
    sb_mutex_lock(&lock);
    relay_event = relay;
    sb_mutex_unlock(&lock);
}

void sb_log_relay(void) {
    char lines[QUEUE_SIZE];
    sb_mutex_lock(&lock);
    size_t size = queued;
    unsigned lost = lines_lost;
    memcpy(lines, queue, size);
    queued = 0;
    lines_lost = 0;
    sb_mutex_unlock(&lock);
    if (size > 0 && sb_stderr_is_a_log()) sb_stderr_write(lines, size);
    if (lost > 0) sb_log(SB_LOG_WARN, "%u log lines were lost because stderr is slow", lost);
}

SB_AFTER_FORK {
    sb_mutex_reset(&lock);
    relay_event = NULL;
    queued = 0;
    lines_lost = 0;
    last_error[0] = '\0';
}

const char *stackbeat_last_error(void) {
    static SB_THREAD_LOCAL char copy[LAST_ERROR_SIZE];
    sb_mutex_lock(&lock);
    memcpy(copy, last_error, sizeof copy);
    sb_mutex_unlock(&lock);
    return copy;
}
