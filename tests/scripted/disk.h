/* disk.h: real files, with the scripted clock's times, on a disk that can be slow or fail. */
#pragma once

#include "stage.h"

typedef struct disk_script {
    int write_error, remove_error; /* 0 or an error number */
    int64_t write_takes;
    int64_t listings;       /* so far */
    bool loses_descriptors; /* in a pause */
} disk_script;
extern disk_script disk;

/* A file of zeros, modified now. */
void make_file(const char *path, size_t size);
/* The paths that match, in order and separated by spaces. Valid until the next call. */
const char *files(const char *pattern);
int64_t count_files(const char *pattern);
int64_t size_of_files(const char *pattern);
/* Of the matching file with this index. */
summary read_file(const char *pattern, size_t index);
