#include "config/options.h"

#include <string.h>

#define AT(field) offsetof(sb_config, field)
#define SECRET SB_OPTION_SECRET
#define GUARD SB_OPTION_GUARDS_PUSH
#define HOUR (3600 * SB_SECOND)
#define SIZE_RANGE "a size from 1KB to 1024GB, such as 64MB", 1000, INT64_C(1) << 40
#define ONE_LINE "text on one line"

const sb_option sb_options[] = {
    {"LOG", "Messages on stderr", SB_OPTION_CHOICE, 0, AT(log), "warn",
     .accepted = "off, error, warn, info, debug"},
    {"OUTPUT", "Where profiles are written", SB_OPTION_OUTPUT, 0, AT(output),
     .accepted = "a regular file or a directory"},
    {"OUTPUT_FORMAT", "Format of the files", SB_OPTION_CHOICE, 0, AT(format), "pprof",
     .accepted = "pprof, otlp"},
    {"OUTPUT_LIMIT", "Size of an output directory", SB_OPTION_SIZE, 0, AT(output_limit), "256MB",
     SIZE_RANGE, NULL},
    {"PROTOCOL", "What the backend speaks", SB_OPTION_CHOICE, GUARD, AT(protocol), "pyroscope",
     .accepted = "pyroscope, otlp, parca, otlp-grpc"},
    {"ENDPOINT", "The backend's base URL", SB_OPTION_URL, GUARD, AT(endpoint),
     .accepted = "an http:// or https:// URL, such as http://localhost:4040"},
    {"HEADERS", "More HTTP headers", SB_OPTION_HEADERS, SECRET | GUARD, AT(headers),
     .accepted = "name=value pairs on one line, separated by commas", .otel_name = "HEADERS"},
    {"TENANT", "Sent as X-Scope-OrgID", SB_OPTION_HEADER_TEXT, GUARD, AT(tenant),
     .accepted = ONE_LINE},
    {"AUTH_USER", "User for basic authentication", SB_OPTION_HEADER_TEXT, GUARD, AT(user),
     .accepted = ONE_LINE},
    {"AUTH_PASSWORD", "Its password", SB_OPTION_HEADER_TEXT, SECRET | GUARD, AT(password),
     .accepted = ONE_LINE},
    {"AUTH_PASSWORD_FILE", "File with the password", SB_OPTION_PATH, GUARD, AT(password_file),
     .accepted = "a path"},
    {"AUTH_TOKEN", "Bearer token", SB_OPTION_HEADER_TEXT, SECRET | GUARD, AT(token),
     .accepted = ONE_LINE},
    {"AUTH_TOKEN_FILE", "File with the token", SB_OPTION_PATH, GUARD, AT(token_file),
     .accepted = "a path"},
    {"CA_FILE", "PEM certificates to trust", SB_OPTION_PATH, GUARD, AT(ca_file),
     .accepted = "a path", .otel_name = "CERTIFICATE"},
    {"CLIENT_CERT_FILE", "PEM client certificate", SB_OPTION_PATH, GUARD, AT(client_certificate),
     .accepted = "a path", .otel_name = "CLIENT_CERTIFICATE"},
    {"CLIENT_KEY_FILE", "Its unencrypted key", SB_OPTION_PATH, GUARD, AT(client_key),
     .accepted = "a path", .otel_name = "CLIENT_KEY"},
    {"COMPRESSION", "For OTLP requests", SB_OPTION_CHOICE, 0, AT(compression), "gzip",
     .accepted = "gzip, none", .otel_name = "COMPRESSION"},
    {"TIMEOUT", "For one request", SB_OPTION_DURATION, 0, AT(timeout), "10s",
     "a duration up to 24h, such as 500ms or 10s, or 0 for none", 0, 24 * HOUR, "TIMEOUT"},
    {"EXIT_TIMEOUT", "How long exit waits for the push", SB_OPTION_DURATION, 0, AT(exit_timeout),
     "2s", "a duration from 0 to 1h, such as 500ms or 2s", 0, HOUR, NULL},
    {"QUEUE_LIMIT", "Memory for unsent profiles", SB_OPTION_SIZE, 0, AT(queue_limit), "8MB",
     SIZE_RANGE, NULL},
    {"SPOOL", "Directory for unsent profiles", SB_OPTION_PATH, 0, AT(spool),
     .accepted = "a directory"},
    {"SPOOL_LIMIT", "Size of that directory", SB_OPTION_SIZE, 0, AT(spool_limit), "64MB",
     SIZE_RANGE, NULL},
    {"JOURNAL", "Directory for samples that outlive a crash", SB_OPTION_PATH, 0, AT(journal),
     .accepted = "a directory"},
    {"LISTEN", "Where requests for profiles are answered", SB_OPTION_LISTEN,
     SB_OPTION_GUARDS_LISTEN, AT(listen),
     .accepted = "local, a port, localhost or an IP address with a port, or unix: and a path of up "
                 "to 107 bytes"},
    {"LISTEN_TOKEN", "What requests to a port must have", SB_OPTION_HEADER_TEXT,
     SECRET | SB_OPTION_GUARDS_LISTEN, AT(listen_token), .accepted = ONE_LINE},
    {"LISTEN_TOKEN_FILE", "File with that token", SB_OPTION_PATH, SB_OPTION_GUARDS_LISTEN,
     AT(listen_token_file), .accepted = "a path"},
    {"SERVICE", "The service's name", SB_OPTION_TEXT, 0, AT(service), .accepted = "text"},
    {"LABELS", "Labels for the whole process", SB_OPTION_LABELS, 0, AT(labels),
     .accepted = "key=value pairs separated by commas"},
    {"PROGRAMS", "Names of the programs to profile", SB_OPTION_TEXT, 0, AT(programs),
     .accepted = "names separated by commas"},
    {"PROFILES", "What to profile", SB_OPTION_CHOICES, 0, AT(profiles), "cpu",
     .accepted = "cpu, wall, heap, lock, stall, holder, mmap, resident, peak, leak"},
    {"HEAP_RATE", "Mean bytes between heap samples", SB_OPTION_SIZE, 0, AT(heap_rate), "512KB",
     "a size from 1 to 1GB, such as 512KB", 1, 1 << 30, NULL},
    {"LOCK_RATE", "A wait this long is always sampled", SB_OPTION_DURATION, 0, AT(lock_rate), "1ms",
     "a duration from 1us to 1s, such as 100us", 1000, SB_SECOND, NULL},
    {"STALL_THRESHOLD", "A turn or a span this long is a stall", SB_OPTION_DURATION, 0,
     AT(stall_threshold), "50ms", "a duration from 10ms to 1h, such as 100ms", 10 * SB_MILLISECOND,
     HOUR, NULL},
    {"TIMELINE", "Keep each sample's time and thread", SB_OPTION_CHOICE, 0, AT(timeline), "off",
     .accepted = "off, on"},
    {"RECENT", "How much of a timeline is kept, to be asked for later", SB_OPTION_DURATION, 0,
     AT(recent), "1m", "a duration up to 1h, such as 5m, or 0", 0, HOUR, NULL},
    {"HZ", "Samples per second and thread", SB_OPTION_RATE, 0, AT(hz), "99",
     "a whole number from 1 to 10000", 1, 10000, NULL},
    {"BUDGET", "Most CPU time that profiling may cost", SB_OPTION_SHARE, 0, AT(budget), "1%",
     "a share from 0.001% to 100%, or off", 10, 1000000, NULL},
    {"INTERVAL", "How often a profile is written or pushed", SB_OPTION_DURATION, 0, AT(interval),
     "10s", "a duration from 10ms to 24h, such as 500ms, 10s or 1m", 10 * SB_MILLISECOND, 24 * HOUR,
     NULL},
    {"ENGINE", "How to sample", SB_OPTION_CHOICE, 0, AT(engine), "auto",
     .accepted = "auto, timer, perf, suspend"},
    {"SIGNAL", "The signal to sample with", SB_OPTION_SIGNAL, 0, AT(signal), "SIGPROF",
     .accepted = "SIGPROF, SIGVTALRM, SIGALRM, SIGUSR1, SIGUSR2, SIGURG, SIGWINCH or SIGRTMIN+n"},
    {"FLUSH_ON_SIGNAL", "Flush before dying of a signal", SB_OPTION_CHOICE, 0, AT(flush_on_signal),
     "off", .accepted = "off, on"},
    {"SYMBOLS", "Lines, names or only addresses", SB_OPTION_CHOICE, 0, AT(symbols), "full",
     .accepted = "full, names, none"},
    {"UNNAMED_CODE", "What is pushed for code with no name", SB_OPTION_CHOICE, 0, AT(unnamed_code),
     "offset", .accepted = "offset, address"},
    {"SYMBOL_MEMORY", "Memory for reading debug information", SB_OPTION_SIZE, 0, AT(symbol_memory),
     "64MB", SIZE_RANGE, NULL},
    {"DEBUG_DIRS", "Where separate debug files are", SB_OPTION_PATH_LIST, 0, AT(debug_directories),
     SB_DEBUG_DIRECTORY,
     .accepted = "directories separated by colons, or on Windows by semicolons"},
};

#define LONGEST_NAME 32

static bool same_letter(char typed, char known) {
    return sb_lower(typed) == sb_lower(known) || (typed == '-' && known == '_');
}

static size_t edit_distance(sb_slice typed, const char *known) {
    const size_t length = strlen(known);
    size_t row[LONGEST_NAME + 1];
    for (size_t j = 0; j <= length; j++) row[j] = j;
    for (size_t i = 0; i < typed.length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            const size_t replaced = diagonal + !same_letter(typed.start[i], known[j - 1]);
            const size_t shifted = SB_MIN(row[j], row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = SB_MIN(replaced, shifted);
        }
    }
    return row[length];
}

static const sb_option *closest_within(sb_slice name, size_t limit) {
    name = sb_slice_trim(name);
    sb_slice_skip(&name, SB_OPTION_PREFIX);
    const sb_option *closest = NULL;
    for (size_t i = 0; i < SB_OPTION_COUNT; i++) {
        const size_t distance = edit_distance(name, sb_options[i].name);
        if (distance > limit) continue;
        closest = &sb_options[i];
        limit = distance;
    }
    return closest;
}

const sb_option *sb_option_find(sb_slice name) {
    return closest_within(name, 0);
}

const sb_option *sb_option_nearest(sb_slice name) {
    return closest_within(name, 2);
}
