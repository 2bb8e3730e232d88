#include "symbol/runtimes.h"

#include "base/log.h"
#include "base/text.h"
#include "code/jit/files.h"
#include "code/jit/jit.h"

#include <stdlib.h>
#include <string.h>

/* Fewer may all be from its start, before it has run anything that it could have named. */
#define LEAST_PLACES 12

static bool is_recent_python(sb_slice name) {
    sb_slice_skip(&name, "lib");
    return sb_slice_skip(&name, "python3.") && strtol(name.start, NULL, 10) >= 12;
}

static const char *advice_for(const char *file) {
    sb_slice name = sb_slice_of(file);
    if (sb_slice_is_among(name, "node nodejs") || sb_slice_skip(&name, "libnode.so"))
        return "JavaScript functions have no names; start node with --perf-basic-prof";
    if (sb_slice_is(name, "libjvm.so"))
        return "Java methods have no names; start java with -agentpath: and the path of "
               "libstackbeat.so";
    if (sb_slice_is(name, "libcoreclr.so"))
        return ".NET methods have no names; set DOTNET_PerfMapEnabled=1";
    return is_recent_python(name) ? "Python functions do not show; set PYTHONPERFSUPPORT=1" : NULL;
}

void sb_runtime_note(const char *path, size_t places) {
    static size_t seen;
    const char *advice =
        seen < LEAST_PLACES && !sb_jit_has_names() ? advice_for(sb_base_name(path)) : NULL;
    if (!advice) return;
    seen += places;
    if (seen >= LEAST_PLACES && !sb_jit_files_exist()) sb_log(SB_LOG_WARN, "%s", advice);
}
