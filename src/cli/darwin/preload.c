#include "base/text.h"
#include "cli/posix/host.h"
#include "os/file.h"
#include "os/process.h"

#include <arpa/inet.h>
#include <string.h>

#define MOST_SLICES 8

const char *sb_preload_arrange(const char *library) {
    if (strchr(library, ':')) return "the loader cannot take a path with a colon";
    return sb_environment_add("DYLD_INSERT_LIBRARIES", library, true) ? NULL : "out of memory";
}

/* Gives the CPUs that a file has code for, and how many they are. */
static size_t read_cpus(const char *path, uint32_t out[MOST_SLICES]) {
    static const uint32_t thin = 0xFEEDFACF;
    static const uint32_t universal = 0xCAFEBABE;
    enum { HEADER_WORDS = 2, SLICE_WORDS = 5 };
    uint32_t words[HEADER_WORDS + MOST_SLICES * SLICE_WORDS] = {0};
    sb_file file = SB_NO_FILE;
    if (sb_file_open(path, &file) == 0) sb_file_read_at(file, 0, words, sizeof words);
    sb_file_close(file);
    out[0] = words[1];
    if (ntohl(words[0]) != universal) return words[0] == thin;
    const size_t count = SB_MIN(ntohl(words[1]), MOST_SLICES);
    for (size_t i = 0; i < count; i++) out[i] = ntohl(words[HEADER_WORDS + i * SLICE_WORDS]);
    return count;
}

static bool is_for_another_cpu(const char *path) {
    char library[SB_PATH_MAX];
    uint32_t theirs[MOST_SLICES];
    uint32_t ours[MOST_SLICES];
    const size_t their_count = read_cpus(path, theirs);
    const size_t our_count = sb_preload_find(false, library) ? read_cpus(library, ours) : 0;
    for (size_t i = 0; i < their_count * our_count; i++)
        if (theirs[i / our_count] == ours[i % our_count]) return false;
    return their_count * our_count > 0;
}

sb_obstacle sb_loader_obstacle(const char *path) {
    static const char *const protected[] = {"/bin/",     "/sbin/",        "/System/",
                                            "/usr/bin/", "/usr/libexec/", "/usr/sbin/"};
    char real[SB_PATH_MAX];
    if (!sb_path_absolute(path, true, real)) return (sb_obstacle){0};
    for (size_t i = 0; i < SB_COUNT_OF(protected); i++)
        if (strncmp(real, protected[i], strlen(protected[i])) == 0)
            return (sb_obstacle){"is a part of macOS, which protects it and its children", true};
    return is_for_another_cpu(real) ? (sb_obstacle){"is built for another CPU", true}
                                    : (sb_obstacle){0};
}
