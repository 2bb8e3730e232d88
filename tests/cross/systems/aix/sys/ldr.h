#pragma once

#define L_GETINFO 2

struct ld_info {
    unsigned ldinfo_next, ldinfo_flags;
    long _file;
    void *ldinfo_textorg;
    unsigned long ldinfo_textsize;
    void *ldinfo_dataorg;
    unsigned long ldinfo_datasize;
    char ldinfo_filename[2];
};

int double_loadquery(int request, void *out, unsigned size);
#define loadquery double_loadquery
