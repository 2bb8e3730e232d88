/* collector.h: the thread that drains samples, watches the host's threads and ends each interval.
 * It owns the private descriptor table, and starts and stops the exporter, which shares it. */
#pragma once

#include "kinds/book.h"
#include "runtime/exporter.h"

typedef struct sb_collector {
    const sb_config *config;
    const sb_engine *engine;
    sb_exporter *exporter;
    void (*at_exit)(void); /* as for sb_libcurl_load */
    sb_cpu_reading first_cpu;
    int64_t first_time; /* Unix time */

    sb_event wake;
    atomic_bool is_stopping;
    atomic_uint flush_ticket; /* raise it to end the interval now */
    sb_progress ready;        /* 1 once it has taken hold of its files, or has failed */
    atomic_int error;         /* why it could not start */
} sb_collector;

/* Runs, with the engine already started, until asked to stop or until the host's last thread has
 * ended. Exports the last interval and stops the engine. */
void sb_collector_run(sb_collector *collector);
