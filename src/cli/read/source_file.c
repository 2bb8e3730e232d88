#include "cli/read/source_file.h"

#include "base/text.h"
#include "os/file.h"

#include <errno.h>
#include <string.h>

#define LARGEST_FILE (32 * SB_MIB)
#define TAB_WIDTH 4

static bool is_named_like_source(const char *path) {
    static const char endings[] = ".c .h .cc .cpp .cxx .c++ .hh .hpp .hxx .h++ .inl .inc .ipp .tcc "
                                  ".def .cu .cuh .m .mm .rs .go "
                                  ".s .asm .zig .swift .d .nim .f .f90 .f95 .adb .ads .pas .ml .hs "
                                  ".y .l .pyx .py .js .mjs .cjs "
                                  ".ts .java .kt .scala .cs .lua .rb";
    const char *ending = strrchr(sb_base_name(path), '.');
    return ending ? sb_slice_is_among(sb_slice_of(ending), endings)
                  : strstr(path, "/include/c++/") && !strstr(path, "..");
}

static bool is_there(sb_source_file *file, sb_slice directory, const char *path) {
    return sb_format(file->path, sizeof file->path, "%.*s%s%s", (int)directory.length,
                     directory.start, directory.length > 0 ? "/" : "", path) &&
           sb_path_kind_of(file->path) == SB_PATH_FILE;
}

static bool find(sb_source_file *file, const char *path, const char *directories) {
    /* A system's own malloc/malloc.c must not be taken for any file of that name. */
    const bool needs_directory = strncmp(path, "/usr/include/", 13) == 0 ||
                                 (path[0] == '.' && strchr(path + strspn(path, "./"), '/'));
    for (const char *ending = path; *ending; ending += strcspn(ending, "/\\")) {
        ending += strspn(ending, "/\\");
        if (needs_directory && !strchr(ending, '/')) break;
        for (sb_slice rest = sb_slice_of(directories); rest.length > 0;) {
            /* A drive's letter has a colon too. */
            const size_t skipped =
                rest.length > 2 && rest.start[1] == ':' && strchr("/\\", rest.start[2]) ? 2 : 0;
            rest = (sb_slice){rest.start + skipped, rest.length - skipped};
            const sb_slice part = sb_slice_split(&rest, ':');
            if (is_there(file, (sb_slice){part.start - skipped, part.length + skipped}, ending))
                return true;
        }
    }
    return is_there(file, sb_slice_of(""), path);
}

const char *sb_source_open(sb_source_file *file, const char *path, const char *directories) {
    if (!is_named_like_source(path)) return "is not named like source code, and so is not read";
    if (!find(file, path, directories)) return "was not found; --source-dirs says where to look";
    const int error = sb_path_read_all(file->path, LARGEST_FILE, &file->text);
    if (error != 0) return error == EFBIG ? "is over 32 MB" : "cannot be read";
    file->modified = sb_path_modified(file->path);
    sb_slice rest = {(const char *)file->text.data, file->text.size};
    sb_slice_skip(&rest, "\xEF\xBB\xBF");
    while (rest.length > 0) {
        const uint32_t start =
            (uint32_t)(sb_slice_split(&rest, '\n').start - (const char *)file->text.data);
        if (!sb_buffer_append(&file->starts, &start, sizeof start)) return "does not fit in memory";
    }
    return NULL;
}

void sb_source_line(const sb_source_file *file, size_t number, char out[SB_SOURCE_LINE_SIZE]) {
    char spaced[SB_SOURCE_LINE_SIZE];
    size_t length = 0;
    for (size_t at = SB_ITEMS(&file->starts, uint32_t)[number - 1];
         at < file->text.size && file->text.data[at] != '\n' && length + TAB_WIDTH < sizeof spaced;
         at++) {
        const char c = (char)file->text.data[at];
        if (c == '\t') do
                spaced[length++] = ' ';
            while (length % TAB_WIDTH != 0);
        else if (!sb_is_control(c))
            spaced[length++] = c;
    }
    sb_utf8_clean((sb_slice){spaced, length}, out, SB_SOURCE_LINE_SIZE);
}

void sb_source_close(sb_source_file *file) {
    sb_buffer_free(&file->text);
    sb_buffer_free(&file->starts);
}
