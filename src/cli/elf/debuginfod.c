#include "cli/read/debuginfod.h"

#include "base/text.h"
#include "cli/terminal.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/library.h"
#include "os/process.h"

#include <errno.h>
#include <stdlib.h>

#define BETWEEN_LINES (2 * SB_SECOND)

typedef struct client client;

typedef struct functions {
    client *(*begin)(void);
    void (*end)(client *);
    void (*set_progressfn)(client *, int (*)(client *, long done, long total));
    int (*find_debuginfo)(client *, const char *id, int id_size, char **path);
} functions;

static functions debuginfod;
static client *connection;
static int64_t next_line;

static int tell_progress(client *unused, long done, long total) {
    (void)unused;
    if (sb_clock_now() < next_line) return 0;
    next_line = sb_clock_now() + BETWEEN_LINES;
    if (total > 0)
        sb_say("  %.1f of %.1f MB", (double)done / SB_MIB, (double)total / SB_MIB);
    else
        sb_say("  still waiting");
    return 0;
}

bool sb_debuginfod_open(void) {
#define SYMBOL(name)                                                                               \
    { "debuginfod_" #name, offsetof(functions, name) }
    static const sb_library_symbol symbols[] = {SYMBOL(begin), SYMBOL(end), SYMBOL(set_progressfn),
                                                SYMBOL(find_debuginfo)};
    const char *problem =
        sb_slice_trim(sb_slice_of(getenv("DEBUGINFOD_URLS"))).length == 0
            ? "DEBUGINFOD_URLS names no server"
            : sb_library_load(SB_LIBRARY_DEBUGINFOD, symbols, SB_COUNT_OF(symbols), &debuginfod);
    if (!problem && !(connection = debuginfod.begin())) problem = "its client did not start";
    if (problem)
        sb_say("error: cannot ask debuginfod: %s", problem);
    else
        debuginfod.set_progressfn(connection, tell_progress);
    return !problem;
}

bool sb_debuginfod_fetch(const char *build_id, const char *for_path, char out[SB_PATH_MAX]) {
    sb_say("asking debuginfod for %s", sb_base_name(for_path));
    next_line = sb_clock_now() + BETWEEN_LINES;
    char *path = NULL;
    const int file = debuginfod.find_debuginfo(connection, build_id, 0, &path);
    if (file < 0) {
        sb_say("  %s", file == -ENOENT ? "no server has it" : sb_error_text(-file));
        return false;
    }
    sb_say("  got %.1f MB", (double)sb_file_size(file) / SB_MIB);
    sb_file_close(file);
    sb_format(out, SB_PATH_MAX, "%s", path);
    free(path);
    return true;
}

void sb_debuginfod_close(void) {
    if (connection) debuginfod.end(connection);
    connection = NULL;
}
