/* A program that generates x86-64 code, and tells of it in each of the ways that there are. */
#include "host.h"
#include "stackbeat.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

void register_frame(const void *first) __asm__("__register_frame");
void deregister_frame(const void *first) __asm__("__deregister_frame");

typedef void work(int milliseconds);
typedef void generated(int milliseconds, work *callee);

BURNER(under_first)
BURNER(under_second)
BURNER(under_nothing)

/* Each calls its second argument. sub rsp, 24; call rsi; add rsp, 24; ret */
static const uint8_t plain[] = {0x48, 0x83, 0xEC, 24, 0xFF, 0xD6, 0x48, 0x83, 0xC4, 24, 0xC3};
/* The same, but what follows the call cannot be followed: lea rax, [rip + 2]; jmp rax. */
static const uint8_t obscure[] = {0x48, 0x83, 0xEC, 24,   0xFF, 0xD6, 0x48, 0x8D, 0x05, 2,
                                  0,    0,    0,    0xFF, 0xE0, 0x48, 0x83, 0xC4, 24,   0xC3};

typedef struct __attribute__((packed)) frames {
    uint8_t common[24];
    uint32_t length, to_common;
    uint64_t start, size;
    uint8_t instructions[8];
    uint32_t end;
} frames;

static uint8_t *page;

static void generate(const uint8_t *code, size_t size) {
    if (!page)
        page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1,
                    0);
    CHECK(page != MAP_FAILED);
    memcpy(page, code, size);
}

static NOINLINE void enter(work *callee) {
    ((generated *)(uintptr_t)page)(200, callee);
    __asm__ volatile("");
}

static frames describe_obscure(void) {
    return (frames){{20, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0x78, 16, 0x0C, 7, 8, 0x90, 1},
                    28,
                    28,
                    (uintptr_t)page,
                    sizeof obscure,
                    {0x44, 0x0E, 32, 0x4F, 0x0E, 8},
                    0};
}

static void calls(void) {
    generate(plain, sizeof plain);
    CHECK(stackbeat_code_name(page, sizeof plain, "first") == STACKBEAT_OK);
    enter(under_first);
    CHECK(stackbeat_code_name(page, sizeof plain, "Second.part") == STACKBEAT_OK);
    enter(under_second);
    CHECK(stackbeat_code_retire(page, 4096) == STACKBEAT_OK);
    enter(under_nothing);
}

static void bad_calls(void) {
    static const char place;
    CHECK(stackbeat_code_name(NULL, 1, "name") == STACKBEAT_ERR_INVALID);
    CHECK(stackbeat_code_name(&place, 0, "name") == STACKBEAT_ERR_INVALID);
    CHECK(stackbeat_code_name(&place, 1, NULL) == STACKBEAT_ERR_INVALID);
    CHECK(stackbeat_code_retire(&place, SIZE_MAX) == STACKBEAT_ERR_INVALID);
    CHECK(strstr(stackbeat_last_error(), "256 MB"));
}

static char map_path[64];

static void remove_map(void) {
    unlink(map_path);
}

static FILE *open_map(void) {
    snprintf(map_path, sizeof map_path, "/tmp/perf-%d.map", (int)getpid());
    FILE *map = fopen(map_path, "w");
    CHECK(map && atexit(remove_map) == 0);
    setbuf(map, NULL);
    generate(plain, sizeof plain);
    return map;
}

static void perf_map(void) {
    FILE *map = open_map();
    fprintf(map, "junk\n%lx %zx first\n0x%lx 0x%zx sec", (unsigned long)page, sizeof plain,
            (unsigned long)page, sizeof plain);
    enter(under_first);
    CHECK(stackbeat_flush() == STACKBEAT_OK);
    fputs("ond\r\n", map);
    enter(under_second);
    CHECK(stackbeat_flush() == STACKBEAT_OK);
    fclose(map);
}

/* Argument: what is wrong with it. */
static void bad_perf_map(void) {
    FILE *map = open_map();
    fprintf(map, "%lx %zx first\n", (unsigned long)page, sizeof plain);
    if (strcmp(arguments[0], "another user") == 0) CHECK(fchown(fileno(map), 54321, 0) == 0);
    if (strcmp(arguments[0], "older") == 0)
        CHECK(futimens(fileno(map), (const struct timespec[]){{1, 0}, {1, 0}}) == 0);
    if (strcmp(arguments[0], "a link") == 0)
        CHECK(unlink(map_path) == 0 && symlink("/proc/self/status", map_path) == 0);
    enter(under_first);
    CHECK(stackbeat_flush() == STACKBEAT_OK);
    fclose(map);
}

static void put_record(FILE *dump, uint32_t type, const void *fields, size_t size, const void *rest,
                       size_t rest_size) {
    const uint32_t head[] = {type, (uint32_t)(16 + size + rest_size)};
    const int64_t now = read_clock(CLOCK_MONOTONIC);
    fwrite(head, sizeof head, 1, dump);
    fwrite(&now, sizeof now, 1, dump);
    fwrite(fields, size, 1, dump);
    fwrite(rest, rest_size, 1, dump);
    CHECK(fflush(dump) == 0);
}

static void put_function(FILE *dump, const char *name, uint64_t line) {
    const uint64_t at = (uintptr_t)page;
    const frames table = describe_obscure();
    put_record(dump, 2, (const uint64_t[]){at, 1, at + 4, line}, 32, "script.js",
               sizeof "script.js");
    put_record(dump, 4, (const uint64_t[]){sizeof table, 0, 0}, 24, &table, sizeof table);
    put_record(dump, 0, (const uint64_t[]){0, at, at, sizeof obscure, 0}, 40, name,
               strlen(name) + 1);
}

/* Unwind data is put to use once its code has been sampled. */
static void be_sampled_once(void) {
    enter(under_nothing);
    CHECK(stackbeat_flush() == STACKBEAT_OK);
}

static FILE *open_dump(void) {
    char name[32];
    snprintf(name, sizeof name, "jit-%d.dump", (int)getpid());
    FILE *dump = fopen(name, "w+");
    CHECK(dump && mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, fileno(dump), 0) != MAP_FAILED);
    fwrite((const uint32_t[10]){0x4A695444, 1, 40, 62}, 40, 1, dump);
    generate(obscure, sizeof obscure);
    return dump;
}

static void only_dumps(void) {
    FILE *dump = open_dump();
    put_function(dump, "first", 7);
    fclose(dump);
}

static void jitdump(void) {
    FILE *dump = open_dump();
    put_function(dump, "first", 7);
    be_sampled_once();
    enter(under_first);
    put_function(dump, "second", 9);
    be_sampled_once();
    enter(under_second);
    fclose(dump);
}

static void registers_frames(void) {
    generate(obscure, sizeof obscure);
    const frames table = describe_obscure();
    register_frame(&table);
    be_sampled_once();
    enter(under_first);
    deregister_frame(&table);
    enter(under_second);
}

/* The way back from the call leads over a page's end. */
static void spans_pages(void) {
    page = mmap(NULL, 8192, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    page += 4096 - 8;
    generate(plain, sizeof plain);
    enter(under_first);
}

static void wait_a_while(int milliseconds) {
    sleep_undisturbed(milliseconds);
    __asm__ volatile("");
}

static void waits(void) {
    generate(plain, sizeof plain);
    CHECK(stackbeat_code_name(page, sizeof plain, "first") == STACKBEAT_OK);
    enter(wait_a_while);
}

const scenario scenarios[] = {SCENARIO(calls),      SCENARIO(bad_calls),
                              SCENARIO(perf_map),   SCENARIO(bad_perf_map),
                              SCENARIO(jitdump),    SCENARIO(registers_frames),
                              SCENARIO(only_dumps), SCENARIO(spans_pages),
                              SCENARIO(waits),      {NULL, NULL}};
