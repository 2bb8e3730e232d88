/* os/file.h: files and directories. An int result is 0 or an error number.
 * On every system the paths that come from this layer are UTF-8, with forward slashes. */
#pragma once

#include "base/buffer.h"

typedef int sb_file;
#define SB_NO_FILE (-1)

/* Gives the calling thread, and those it starts, a descriptor table of their own. The host can then
 * neither close nor inherit our files, and we never take a number that it expects to get. */
bool sb_files_make_private(void);
/* Where this is false, nothing may stay open between uses. Only meaningful on our own threads. */
bool sb_files_are_private(void);

int sb_file_open(const char *path, sb_file *out); /* regular files only, for reading */
void sb_file_close(sb_file file);
uint64_t sb_file_size(sb_file file);
bool sb_file_read_at(sb_file file, uint64_t offset, void *out, size_t size); /* all or nothing */
int sb_file_read_all(sb_file file, size_t limit, sb_buffer *out);
/* Takes a lock that lasts until close. False if another process has it, or deleted the file. */
bool sb_file_try_lock(sb_file file);

static inline int sb_path_read_all(const char *path, size_t limit, sb_buffer *out) {
    sb_file file = SB_NO_FILE;
    int error = sb_file_open(path, &file);
    if (error == 0) error = sb_file_read_all(file, limit, out);
    sb_file_close(file);
    return error;
}

typedef enum sb_path_kind {
    SB_PATH_MISSING,
    SB_PATH_FILE,
    SB_PATH_DIRECTORY,
    SB_PATH_OTHER
} sb_path_kind;
sb_path_kind sb_path_kind_of(const char *path);
int64_t sb_path_modified(const char *path); /* Unix time; 0 if it is missing */
/* Makes a path independent of the working directory and, if asked and if it exists, of links. */
bool sb_path_absolute(const char *path, bool resolve_links, char out[SB_PATH_MAX]);

/* A directory that stays reachable after a chroot, and is made again if someone removes it. */
typedef struct sb_directory {
    const char *path;
    bool owner_only; /* modes 0700 and 0600 */
    sb_file held;
} sb_directory;

typedef struct sb_directory_entry {
    const char *name;
    uint64_t size;
    int64_t modified; /* Unix time */
    uint64_t space;   /* on disk; 0 if unknown */
} sb_directory_entry;

/* Creates it, with its parents. The other calls may be made even if this one fails. */
int sb_directory_open(sb_directory *directory, const char *path, bool owner_only);
void sb_directory_close(sb_directory *directory);
/* Readers see the old file or the whole new one. Unfinished files end in SB_TEMPORARY_SUFFIX. On
 * POSIX systems they begin with the process id between two dots. */
int sb_directory_write(sb_directory *directory, const char *name, const sb_buffer *contents);
#define SB_TEMPORARY_SUFFIX ".stackbeat-tmp"
int sb_directory_open_file(sb_directory *directory, const char *name, sb_file *out);
int sb_directory_remove(sb_directory *directory, const char *name);
/* Visits the regular files. */
int sb_directory_list(sb_directory *directory,
                      void (*visit)(void *context, const sb_directory_entry *entry), void *context);
/* Declares, until close, that this process uses `name`. True if no other process does. */
bool sb_directory_claim(sb_directory *directory, const char *name);
/* Whether another does, without a claim of our own. */
bool sb_directory_is_claimed(const sb_directory *directory, const char *name);
