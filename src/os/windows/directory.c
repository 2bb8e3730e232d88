/* A directory is reached by its path each time: holding it would keep it from being renamed. */
#include "base/hash.h"
#include "base/random.h"
#include "base/text.h"
#include "os/clock.h"
#include "os/windows/file.h"

#include <inttypes.h>
#include <sddl.h>
#include <string.h>
#include <wchar.h>

#define RENAME_ATTEMPTS 20
#define RENAME_PAUSE (10 * SB_MILLISECOND)
/* All rights for the owner, the system and administrators, and none inherited. */
#define OWNER_ONLY L"D:P(A;OICI;FA;;;OW)(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)"

static bool join(const sb_directory *directory, const char *name, char out[SB_PATH_MAX]) {
    SetLastError(ERROR_FILENAME_EXCED_RANGE);
    return sb_format(out, SB_PATH_MAX, "%s/%s", directory->path, name);
}

static bool join_wide(const sb_directory *directory, const char *name, wchar_t out[SB_PATH_MAX]) {
    char path[SB_PATH_MAX];
    return join(directory, name, path) && sb_win32_wide_path(path, out);
}

/* The caller gives the descriptor to LocalFree. */
static bool choose_access(const sb_directory *directory, SECURITY_ATTRIBUTES *out) {
    *out = (SECURITY_ATTRIBUTES){.nLength = sizeof *out};
    return !directory->owner_only ||
           ConvertStringSecurityDescriptorToSecurityDescriptorW(OWNER_ONLY, SDDL_REVISION_1,
                                                                &out->lpSecurityDescriptor, NULL);
}

static int make_with_parents(const sb_directory *directory) {
    wchar_t path[SB_PATH_MAX];
    SECURITY_ATTRIBUTES access;
    if (sb_path_kind_of(directory->path) == SB_PATH_DIRECTORY) return 0;
    if (!sb_win32_wide_path(directory->path, path) || !choose_access(directory, &access))
        return sb_win32_error();
    for (wchar_t *slash = wcschr(path, L'\\'); slash && slash[1];
         slash = wcschr(slash + 1, L'\\')) {
        *slash = L'\0';
        CreateDirectoryW(path, NULL);
        *slash = L'\\';
    }
    const int error = CreateDirectoryW(path, &access) ? 0 : sb_win32_error();
    LocalFree(access.lpSecurityDescriptor);
    return sb_path_kind_of(directory->path) == SB_PATH_DIRECTORY ? 0 : error;
}

int sb_directory_open(sb_directory *directory, const char *path, bool owner_only) {
    *directory = (sb_directory){.path = path, .owner_only = owner_only, .held = SB_NO_FILE};
    return make_with_parents(directory);
}

void sb_directory_close(sb_directory *directory) {
    sb_file_close(directory->held);
    directory->held = SB_NO_FILE;
}

static int write_new(const sb_directory *directory, const wchar_t *path,
                     const sb_buffer *contents) {
    SECURITY_ATTRIBUTES access;
    if (!choose_access(directory, &access)) return sb_win32_error();
    HANDLE file =
        CreateFileW(path, GENERIC_WRITE, 0, &access, CREATE_NEW, FILE_ATTRIBUTE_NORMAL, NULL);
    int error = file == INVALID_HANDLE_VALUE ? sb_win32_error() : 0;
    LocalFree(access.lpSecurityDescriptor);
    if (error != 0) return error;
    DWORD wrote = 0;
    for (size_t done = 0; done < contents->size && error == 0; done += wrote)
        if (!WriteFile(file, contents->data + done, (DWORD)(contents->size - done), &wrote, NULL))
            error = sb_win32_error();
    CloseHandle(file);
    return error;
}

/* Fails while a reader or a virus scanner has either file open. */
static int replace(const wchar_t *from, const wchar_t *to) {
    for (int attempt = 1; !MoveFileExW(from, to, MOVEFILE_REPLACE_EXISTING); attempt++) {
        const DWORD code = GetLastError();
        if (attempt == RENAME_ATTEMPTS ||
            (code != ERROR_ACCESS_DENIED && code != ERROR_SHARING_VIOLATION))
            return sb_win32_error();
        sb_sleep(RENAME_PAUSE);
    }
    return 0;
}

int sb_directory_write(sb_directory *directory, const char *name, const sb_buffer *contents) {
    char temporary_name[64];
    wchar_t temporary[SB_PATH_MAX];
    wchar_t final[SB_PATH_MAX];
    sb_format(temporary_name, sizeof temporary_name, ".%016" PRIx64 SB_TEMPORARY_SUFFIX,
              sb_random());
    if (!join_wide(directory, temporary_name, temporary) || !join_wide(directory, name, final))
        return sb_win32_error();
    int error = make_with_parents(directory);
    if (error == 0) error = write_new(directory, temporary, contents);
    if (error == 0) error = replace(temporary, final);
    if (error != 0) DeleteFileW(temporary);
    return error;
}

int sb_directory_open_file(sb_directory *directory, const char *name, sb_file *out) {
    char path[SB_PATH_MAX];
    *out = SB_NO_FILE;
    return join(directory, name, path) ? sb_file_open_with(path, FILE_FLAG_OPEN_REPARSE_POINT, out)
                                       : sb_win32_error();
}

int sb_directory_remove(sb_directory *directory, const char *name) {
    wchar_t path[SB_PATH_MAX];
    return join_wide(directory, name, path) && DeleteFileW(path) ? 0 : sb_win32_error();
}

int sb_directory_list(sb_directory *directory,
                      void (*visit)(void *context, const sb_directory_entry *entry),
                      void *context) {
    wchar_t pattern[SB_PATH_MAX];
    WIN32_FIND_DATAW found;
    if (!join_wide(directory, "*", pattern)) return sb_win32_error();
    HANDLE listing =
        FindFirstFileExW(pattern, FindExInfoBasic, &found, FindExSearchNameMatch, NULL, 0);
    if (listing == INVALID_HANDLE_VALUE) return sb_win32_error();
    do {
        char name[3 * MAX_PATH];
        const sb_directory_entry entry = {name,
                                          (uint64_t)found.nFileSizeHigh << 32 | found.nFileSizeLow,
                                          sb_win32_unix_time(found.ftLastWriteTime), 0};
        if (!(found.dwFileAttributes & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_REPARSE_POINT)) &&
            sb_win32_narrow(found.cFileName, name, sizeof name))
            visit(context, &entry);
    } while (FindNextFileW(listing, &found));
    FindClose(listing);
    return 0;
}

/* Each user of a name holds an event that is named after it. That needs no lock file, survives the
 * file's replacement, and ends with the process however it ends. */
bool sb_directory_claim(sb_directory *directory, const char *name) {
    char text[SB_PATH_MAX];
    if (!join(directory, name, text)) return true;
    for (char *at = text; *at; at++) *at = sb_lower(*at);
    const uint64_t hash = sb_hash_bytes(0, text, strlen(text));
    sb_format(text, sizeof text, "Global\\stackbeat-%016" PRIx64, hash);
    sb_directory_close(directory);
    SetLastError(0);
    HANDLE event = CreateEventA(NULL, TRUE, FALSE, text);
    if (event) directory->held = sb_win32_file(event);
    /* Another user's event is not ours to open. */
    return GetLastError() != ERROR_ALREADY_EXISTS && GetLastError() != ERROR_ACCESS_DENIED;
}

/* Only a helper asks, and there are none here. */
bool sb_directory_is_claimed(const sb_directory *directory, const char *name) {
    (void)directory, (void)name;
    return false;
}
