#include "code/jit/files.h"

#include "base/after_fork.h"
#include "base/alloc.h"
#include "base/hash.h"
#include "base/log.h"
#include "code/jit/copies.h"
#include "os/clock.h"
#include "os/jit_files.h"
#include "os/process.h"

#include <inttypes.h>

#define CHUNK_SIZE (2 * SB_JIT_LARGEST_RECORD)
/* The collector has other duties, so a large file takes several calls. */
#define LONGEST_READING (200 * SB_MILLISECOND)
#define FILE_CLOCK_STEP (20 * SB_MILLISECOND)
#define TAIL_SIZE 256
#define SHORTEST_REST (100 * SB_MILLISECOND)
#define LONGEST_REST (60 * SB_SECOND)

typedef struct source {
    char path[SB_PATH_MAX];
    uint64_t offset;
    uint64_t tail; /* a hash of what precedes the offset, to notice that the file was replaced */
    int64_t modified;
    bool is_settled; /* all is read, and another write would show in that time */
    bool is_refused;
    sb_jit_reader reader;
} source;

static struct {
    source map, dump;
    int64_t next_search, rest;
} files;

typedef size_t format_reader(sb_jit_reader *reader, sb_slice bytes);

static uint64_t hash_tail(sb_file file, uint64_t offset) {
    uint8_t bytes[TAIL_SIZE];
    const size_t size = (size_t)SB_MIN(offset, sizeof bytes);
    return sb_file_read_at(file, offset - size, bytes, size) ? sb_hash_bytes(0, bytes, size) : 0;
}

static void refuse(source *self, const char *reason) {
    if (!self->is_refused)
        sb_log(SB_LOG_WARN, "generated code gets no names from %s: %s", self->path, reason);
    self->is_refused = true;
}

static void read_on(source *self, sb_file file, format_reader *read_format) {
    const uint64_t end = sb_file_size(file);
    if (self->tail && self->tail != hash_tail(file, self->offset)) {
        self->offset = 0;
        sb_jit_reader_reset(&self->reader);
    }
    char *chunk =
        self->offset < end ? sb_alloc(1, (size_t)SB_MIN(CHUNK_SIZE, end - self->offset)) : NULL;
    for (size_t used = 1; chunk && used > 0 && self->offset < end; self->offset += used) {
        const size_t length = (size_t)SB_MIN(CHUNK_SIZE, end - self->offset);
        if (sb_clock_now() > self->reader.now + LONGEST_READING ||
            !sb_file_read_at(file, self->offset, chunk, length))
            break;
        used = read_format(&self->reader, (sb_slice){chunk, length});
        if (used == 0 && length == CHUNK_SIZE && !self->reader.is_damaged) used = length;
    }
    sb_free(chunk);
    self->tail = hash_tail(file, self->offset);
    if (self->reader.is_damaged) refuse(self, "it is damaged");
}

static void follow(source *self, const sb_jit_reader *to, format_reader *read_format) {
    self->reader.take = to->take;
    self->reader.move = to->move;
    self->reader.context = to->context;
    self->reader.since = self->reader.now;
    self->reader.now = sb_clock_now();
    const int64_t modified = sb_path_modified(self->path);
    if (self->is_settled && modified == self->modified) return;
    self->modified = modified;
    self->is_settled = sb_clock_unix() - modified > FILE_CLOCK_STEP;
    sb_file file = SB_NO_FILE;
    const char *problem = sb_file_open_own(self->path, &file);
    if (problem && problem[0]) refuse(self, problem);
    if (problem) return;
    read_on(self, file, read_format);
    if (sb_clock_now() > self->reader.now + LONGEST_READING) self->is_settled = false;
    sb_file_close(file);
}

static void name_map(char out[SB_PATH_MAX]) {
    sb_format(out, SB_PATH_MAX, "/tmp/perf-%" PRId64 ".map", sb_process_id());
}

/* Its writer maps it, just so that it can be found. */
static void note_dump(void *out, const sb_segment *place, const char *path) {
    (void)place;
    char name[48];
    sb_format(name, sizeof name, "jit-%" PRId64 ".dump", sb_process_id());
    if (strcmp(sb_base_name(path), name) == 0) sb_format(out, SB_PATH_MAX, "%s", path);
}

bool sb_jit_files_exist(void) {
    char path[SB_PATH_MAX];
    name_map(path);
    if (sb_path_kind_of(path) == SB_PATH_FILE) return true;
    path[0] = '\0';
    sb_mapped_files_visit(note_dump, path);
    return path[0];
}

static void note_mapping(void *unused, const sb_segment *place, const char *path) {
    (void)unused;
    note_dump(files.dump.path, place, path);
    sb_copies_note(place, path);
}

/* The list of mappings is costly to read. */
static void search_mappings(void) {
    const int64_t now = sb_clock_now();
    if (now < files.next_search) return;
    sb_copies_forget();
    sb_mapped_files_visit(note_mapping, NULL);
    files.rest = SB_MIN(SB_MAX(2 * files.rest, SHORTEST_REST), LONGEST_REST);
    files.next_search = now + files.rest;
}

void sb_jit_files_read(const sb_jit_reader *to) {
    search_mappings();
    const bool has_dump = files.dump.path[0];
    if (has_dump) follow(&files.dump, to, sb_read_jitdump);
    /* A runtime that writes both says less in its map. */
    if (has_dump && !files.dump.is_refused) return;
    name_map(files.map.path);
    follow(&files.map, to, sb_read_perf_map);
}

SB_AFTER_FORK {
    if (files.map.path[0] || files.dump.path[0]) memset(&files, 0, sizeof files);
}
