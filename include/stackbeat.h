/* stackbeat: an always-on profiler that lives inside a native service.
 *
 * Loading the library is enough when the environment names a destination. These calls are for
 * programs that want control, labels or trace links. Any thread may make any call, but not from a
 * signal handler unless the call says so. No call aborts, exits or writes to stdout. */
#ifndef STACKBEAT_H
#define STACKBEAT_H

#include <stddef.h>
#include <stdint.h>

#define STACKBEAT_VERSION_MAJOR 1
#define STACKBEAT_VERSION_MINOR 1
#define STACKBEAT_VERSION_PATCH 0

/* On Windows the DLL's exports are listed when it is linked, so the same declarations serve it and
 * the static library, and a program has nothing to define. */
#if defined(__GNUC__) && !defined(_WIN32)
#define STACKBEAT_API __attribute__((visibility("default")))
#else
#define STACKBEAT_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases may add values: treat anything but STACKBEAT_OK as a failure. */
typedef enum stackbeat_status {
    STACKBEAT_OK = 0,
    STACKBEAT_ERR_INVALID = 1,     /* unknown option, bad value or no destination */
    STACKBEAT_ERR_STATE = 2,       /* already running, or not running */
    STACKBEAT_ERR_RESOURCES = 3,   /* out of memory, threads or the like */
    STACKBEAT_ERR_UNSUPPORTED = 4, /* this system or build lacks the feature */
    STACKBEAT_ERR_UNDELIVERED = 5  /* a profile was not written or accepted in time */
} stackbeat_status;

/* ---- Control ---- */

/* Sets an option for the next stackbeat_start, overriding the environment. `name` is the variable's
 * name, with or without STACKBEAT_, in any case: "hz", "STACKBEAT_OUTPUT". Both strings are copied.
 * A NULL or empty value removes the override. A bad value changes nothing. */
STACKBEAT_API stackbeat_status stackbeat_configure(const char *name, const char *value);

/* Starts profiling every thread. STACKBEAT_ERR_STATE if the profiler already runs, as it does when
 * the environment started it. */
STACKBEAT_API stackbeat_status stackbeat_start(void);

/* Ends the current interval now and waits, for at most STACKBEAT_EXIT_TIMEOUT, until its profile is
 * written and pushed. Sampling goes on, and so do retries of a failed push. */
STACKBEAT_API stackbeat_status stackbeat_flush(void);

/* Writes the last `milliseconds` of each profile, with their times, or as much as STACKBEAT_RECENT
 * has kept. `path` is a file or a DIRECTORY/, as for STACKBEAT_OUTPUT. Takes nothing from the other
 * destinations, and waits for at most 5 s more than STACKBEAT_EXIT_TIMEOUT. STACKBEAT_ERR_STATE
 * without STACKBEAT_TIMELINE=on, and at once while another call is being served or such calls have
 * used up STACKBEAT_BUDGET. */
STACKBEAT_API stackbeat_status stackbeat_save_recent(const char *path, uint32_t milliseconds);

/* Flushes, stops sampling and ends the profiler's threads. Exit does the same by itself. The
 * profiler is stopped after STACKBEAT_ERR_UNDELIVERED too. */
STACKBEAT_API stackbeat_status stackbeat_stop(void);

/* Makes the calling thread known to the profiler until the thread ends, whether or not it runs yet.
 * Needed only with the generic POSIX backend, which cannot list threads; elsewhere it does nothing.
 * The thread that starts the profiler is registered by that. */
STACKBEAT_API stackbeat_status stackbeat_thread_register(void);

/* ---- Inspection ---- */

typedef enum stackbeat_counter_id {
    STACKBEAT_SAMPLES_TAKEN = 0,     /* stacks captured */
    STACKBEAT_SAMPLES_DROPPED = 1,   /* of those, lost to a full buffer or a lack of memory */
    STACKBEAT_SAMPLES_TRUNCATED = 2, /* of those, cut short of the thread's root */
    STACKBEAT_PROFILES_SENT = 3,     /* files written, plus requests that a backend accepted */
    STACKBEAT_PROFILES_FAILED = 4,   /* files and requests given up for good */
    STACKBEAT_PUSH_RETRIES = 5,      /* failed attempts whose request was kept for another */
    STACKBEAT_THREADS_UNSAMPLED = 6, /* threads for which no timer could be had */
    STACKBEAT_LABELS_FOLDED = 7,     /* labels cut, refused or replaced by the overflow value */
    STACKBEAT_RESOURCE_FAILURES = 8, /* times that a lack of memory or descriptors cost detail */
    STACKBEAT_SAMPLES_MISSED = 9,    /* times that a thread ended, refused or was slow to stop */
    STACKBEAT_COST_NANOSECONDS = 10, /* CPU time in our threads and in taking CPU samples */
    STACKBEAT_SLOWDOWNS = 11 /* times that the rate was lowered to keep to STACKBEAT_BUDGET */
} stackbeat_counter_id;

/* A running total for this process, across starts; zero in a fresh child, and for an id that this
 * version does not know. Safe in a signal handler. */
STACKBEAT_API uint64_t stackbeat_counter(stackbeat_counter_id id);

/* The loaded library's version, as "major.minor.patch". */
STACKBEAT_API const char *stackbeat_version(void);

/* The most recent error in the process, from a call or from background work; "" if there was none.
 * The text stays valid until the calling thread calls this again. */
STACKBEAT_API const char *stackbeat_last_error(void);

/* Stores the calling thread's return addresses, innermost first, and returns how many. Subtract 1
 * from one to look up its line. Works whether or not the profiler runs. Next to code that has no
 * unwind table, a caller may be missing. */
STACKBEAT_API size_t stackbeat_capture(uint64_t *addresses, size_t capacity);

/* ---- Labels and spans ----
 * These act on the calling thread, take no lock and make no system call. They work whether or not
 * the profiler runs. Outside Linux, a thread's first change also registers a clean-up for its end.
 */

/* Names an immutable set of labels. It is valid on any thread for the life of the process and needs
 * no release. */
typedef uint32_t stackbeat_labels;
#define STACKBEAT_NO_LABELS 0U

/* Adds or replaces one label; a NULL or empty value removes it. Both strings are copied. Returns
 * the previous set, to give to stackbeat_labels_attach when the work is done. */
STACKBEAT_API stackbeat_labels stackbeat_label_set(const char *key, const char *value);

/* The thread's labels, to attach wherever its work continues. */
STACKBEAT_API stackbeat_labels stackbeat_labels_current(void);

/* Replaces all the thread's labels and returns the previous set. */
STACKBEAT_API stackbeat_labels stackbeat_labels_attach(stackbeat_labels labels);

/* Links the thread's samples to a span. The ids are in W3C byte order. A NULL or all-zero id ends
 * the link. */
STACKBEAT_API void stackbeat_span_set(const uint8_t trace_id[16], const uint8_t span_id[8]);

/* Copies out what stackbeat_span_set stored, or zeros, so that it can be restored or moved. */
STACKBEAT_API void stackbeat_span_get(uint8_t trace_id[16], uint8_t span_id[8]);

/* ---- Custom allocators ----
 * An allocator that does not take each block from malloc can report to the heap profile itself.
 * No call allocates or locks, and all work with any build of the library. */

/* After handing out a block. */
STACKBEAT_API void stackbeat_heap_allocated(const void *block, size_t size);

/* In place of that, around the allocation, for an allocator that may pass it on to malloc: nothing
 * that the thread allocates in between is counted as well. Each begin needs its end, with the same
 * token, and with a NULL block after a failure. */
STACKBEAT_API size_t stackbeat_heap_begin(void);
STACKBEAT_API void stackbeat_heap_end(size_t token, const void *block, size_t size);

/* Before the block can be handed out again. */
STACKBEAT_API void stackbeat_heap_freed(const void *block);

/* ---- Generated code ----
 * A program with a JIT of its own can name what it generates. Both calls take a lock, and work
 * whether or not the profiler runs. A range may have up to 256 MB. */

/* Names the code in this range from now on, in place of any earlier name. Up to 1,023 bytes of the
 * name are copied. */
STACKBEAT_API stackbeat_status stackbeat_code_name(const void *start, size_t size,
                                                   const char *name);

/* Ends the names in this range, before its memory is used for anything else. Earlier samples keep
 * them. */
STACKBEAT_API stackbeat_status stackbeat_code_retire(const void *start, size_t size);

#ifdef __cplusplus
}
#endif
#endif
