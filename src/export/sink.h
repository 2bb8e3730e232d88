/* sink.h: somewhere that profiles go. Each keeps its state to itself. The calls from `start` on
 * may be NULL, except for `take` and `finish`. */
#pragma once

#include "export/identity.h"
#include "profile/profile.h"

/* A helper is a program that a profiled process has started, and that has used less than this.
 * Scripts run them by the dozen, and wait for each. */
#define SB_HELPER_CPU SB_SECOND

typedef struct sb_sink_setup {
    const sb_config *config;
    bool is_child;
    bool is_ward;          /* another process may export for it, so nothing is begun in advance */
    void (*at_exit)(void); /* stops the profiler; for a library that cleans up at exit */
} sb_sink_setup;

typedef struct sb_offer {
    const sb_profile *profile;
    const sb_identity *identity;
    bool is_blank;      /* the process has had no sample yet, of any kind */
    bool is_awaited;    /* by a flush or a stop */
    bool is_recovered;  /* from the journal of another process */
    bool is_of_helpers; /* recovered, and the sum of whole runs */
    bool has_proxy;     /* the command will write what this process may not */
} sb_offer;

typedef struct sb_sink {
    /* On a host thread; false if the settings do not ask for this sink. Allocates nothing, and
     * frees nothing that it finds: in a forked child that is the parent's. */
    bool (*init)(const sb_sink_setup *setup);

    /* On the collector. A sink that is closed and opened again goes on with the same run. */
    void (*open)(void);
    void (*close)(void);
    bool (*is_barred)(void); /* from its destination, by a trial; may be NULL */
    int (*start)(void);      /* its thread; 0 or an error number */
    void (*pause)(void);     /* ends that thread, and keeps all its work for the next start */
    void (*finish)(void);    /* delivers what it can by the deadline, closes, and frees all */

    /* On the exporter. Neither waits for the network. */
    bool (*take)(const sb_offer *offer); /* whether a journal may forget this kind so far */
    void (*hold)(void); /* before a chroot: opens now what it would open on first need */

    /* On any thread. The first two even while the run ends or another begins. */
    bool (*settle)(int64_t deadline);  /* waits until what it has taken is delivered */
    void (*prepare)(int64_t deadline); /* loads now what it would load on first need */
    void (*set_deadline)(int64_t deadline);
    size_t (*waiting)(size_t *bytes); /* how many requests it has queued in memory */
} sb_sink;

/* Journals store these numbers. */
typedef enum sb_route { SB_BY_PUSH, SB_BY_FILE, SB_ROUTE_COUNT } sb_route;

extern const sb_sink sb_file_sink;
extern const sb_sink sb_push_sink;
extern const sb_sink *const sb_sinks[SB_ROUTE_COUNT];
