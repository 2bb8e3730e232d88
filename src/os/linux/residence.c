#include "os/residence.h"

#include "arch/registers.h"
#include "os/file.h"
#include "os/linux/loader.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

size_t sb_page_size(void) {
    return getauxval(AT_PAGESZ);
}

int64_t sb_resident_anonymous(void) {
    char text[256] = "";
    sb_file file = SB_NO_FILE;
    if (sb_file_open("/proc/thread-self/statm", &file) != 0) return 0;
    const bool is_read = read(file, text, sizeof text - 1) > 0;
    sb_file_close(file);
    char *rest = text + strcspn(text, " ");
    const int64_t resident = strtoll(rest, &rest, 10);
    return is_read ? (resident - strtoll(rest, NULL, 10)) * (int64_t)sb_page_size() : 0;
}

static sb_area area_of(const char *line) {
    char *rest = NULL;
    sb_area area = {.start = (uintptr_t)strtoull(line, &rest, 16)};
    area.end = (uintptr_t)strtoull(rest + 1, &rest, 16);
    area.is_accessible = strncmp(rest, " ---", 4) != 0;
    for (int field = 0; field < 4; field++) {
        rest += strspn(rest, " ");
        rest += strcspn(rest, " ");
    }
    const char *name = rest + strspn(rest, " ");
    area.kind = strcmp(name, "[heap]") == 0                   ? SB_BREAK_AREA
                : strcmp(name, "[stack]") == 0                ? SB_FIRST_STACK_AREA
                : !name[0] || strncmp(name, "[anon:", 6) == 0 ? SB_ANONYMOUS_AREA
                                                              : SB_FILE_AREA;
    return area;
}

/* A line at a time, since the whole can have 50 MB. */
bool sb_areas_visit(void (*visit)(void *context, const sb_area *area), void *context) {
    sb_file file = SB_NO_FILE;
    if (sb_file_open("/proc/thread-self/smaps", &file) != 0) return false;
    char text[4 * SB_PATH_MAX];
    sb_area area = {0};
    size_t kept = 0;
    for (ssize_t got; (got = read(file, text + kept, sizeof text - kept)) > 0;) {
        char *line = text;
        const char *end = text + kept + got;
        for (char *past; (past = memchr(line, '\n', (size_t)(end - line))); line = past + 1) {
            *past = '\0';
            if (sb_is_digit(line[0]) || (line[0] >= 'a' && line[0] <= 'f')) area = area_of(line);
            if (strncmp(line, "Rss:", 4) != 0) continue;
            area.resident = strtoll(line + 4, NULL, 10) * (int64_t)SB_KIB;
            visit(context, &area);
        }
        kept = line == text && end == text + sizeof text ? 0 : (size_t)(end - line);
        memmove(text, line, kept);
    }
    sb_file_close(file);
    return area.end != 0;
}

int64_t sb_resident_between(uintptr_t start, uintptr_t end) {
    unsigned char pages[4 * SB_KIB];
    const size_t page = sb_page_size();
    int64_t count = 0;
    for (size_t some; (some = SB_MIN((end - start) / page, sizeof pages)) > 0;
         start += some * page) {
        if (mincore((void *)start, some * page, pages) != 0) break;
        for (size_t i = 0; i < some; i++) count += pages[i] & 1;
    }
    return count * (int64_t)page;
}

typedef struct visitor {
    void (*visit)(void *context, uintptr_t start, uintptr_t end, bool is_ours);
    void *context;
    size_t visited;
} visitor;

static int visit_image(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    visitor *self = context;
    const size_t page = sb_page_size();
    const bool is_ours = !sb_loader_is_program(info, self->visited++) &&
                         sb_loader_segment_holding(info, sb_function_code((uintptr_t)sb_page_size));
    for (const ElfW(Phdr) *at = info->dlpi_phdr; at < info->dlpi_phdr + info->dlpi_phnum; at++) {
        const uintptr_t start = info->dlpi_addr + at->p_vaddr;
        if (at->p_type == PT_LOAD)
            self->visit(self->context,
                        is_ours ? start - start % page
                                : (uintptr_t)sb_align_up(start + at->p_filesz, page),
                        (uintptr_t)sb_align_up(start + at->p_memsz, page), is_ours);
    }
    return 0;
}

void sb_image_pages_visit(void (*visit)(void *context, uintptr_t start, uintptr_t end,
                                        bool is_ours),
                          void *context) {
    sb_loader_iterate(visit_image, &(visitor){visit, context, 0});
}
