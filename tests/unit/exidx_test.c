#include "../seeded.h"
#include "object/elf/exidx.h"

#include <criterion/criterion.h>
#include <string.h>
#include <sys/mman.h>

#define PAGE ((size_t)4096)
#define BASE ((uintptr_t)0x10000)
#define CODE ((uintptr_t)0x8000)
#define FUNCTION_SIZE ((uintptr_t)0x100)

enum { R4 = 4, R7 = 7, SP = 13, LR = 14, EXTAB_WORDS = 5, FUNCTIONS = 6 };

typedef struct image {
    uint32_t extab[EXTAB_WORDS];
    uint32_t index[FUNCTIONS][2];
} image;

static uint32_t distance(uintptr_t to, size_t from_word) {
    return (uint32_t)(to - BASE - from_word * sizeof(uint32_t)) & 0x7FFFFFFF;
}

static image example(void) {
    image made = {{0x8101B281, 0x01C981AB,              /* vsp += 0x408; pop d8-d9; pop r4-r7, lr */
                   0x00001000, 0x01970284, 0x08B0B0B0}, /* vsp = r7; vsp += 12; pop r7, lr */
                  {{0, 0x80B0B0B0},                     /* a leaf */
                   {0, 0x8001A8B0},                     /* vsp += 8; pop r4, lr */
                   {0, 1},                              /* cannot unwind */
                   {0, distance(BASE, EXTAB_WORDS + 7)},
                   {0, distance(BASE + 8, EXTAB_WORDS + 9)},
                   {0, 0x808000B0}}}; /* refuses to */
    for (size_t i = 0; i < FUNCTIONS; i++)
        made.index[i][0] = distance(CODE + i * FUNCTION_SIZE, EXTAB_WORDS + 2 * i);
    return made;
}

static sb_unwind_tables tables_of(const image *bytes) {
    return (sb_unwind_tables){.start = BASE,
                              .end = BASE + sizeof *bytes,
                              .shift = (uintptr_t)bytes - BASE,
                              .native = BASE + offsetof(image, index),
                              .native_size = sizeof bytes->index};
}

static bool row_of(const sb_unwind_tables *tables, size_t function, sb_cfi_row *row) {
    sb_eh_entry entry;
    return sb_exidx_describe(tables, CODE + function * FUNCTION_SIZE + 2, &entry, row);
}

Test(exidx, each_form_of_entry) {
    const image bytes = example();
    const sb_unwind_tables tables = tables_of(&bytes);
    sb_cfi_row row;
    cr_expect(row_of(&tables, 0, &row) && row.frame_offset == 0 && row.how[LR] == SB_CFI_SAME);
    cr_expect(row_of(&tables, 1, &row) && row.frame_register == SP && row.frame_offset == 16 &&
              row.operand[R4] == -8 && row.operand[LR] == -4);
    cr_expect(!row_of(&tables, 2, &row));
    cr_expect(row_of(&tables, 3, &row) && row.frame_offset == 0x408 + 16 + 20 &&
              row.operand[R4] == -20 && row.operand[R7] == -8);
    cr_expect(row_of(&tables, 4, &row) && row.frame_register == R7 && row.frame_offset == 20 &&
              row.operand[R7] == -8 && row.operand[LR] == -4);
    cr_expect(!row_of(&tables, 5, &row));
    cr_expect(!row_of(&tables, SIZE_MAX, &row));
}

/* The tables touch an inaccessible page, on either side in turn. */
Test(exidx, mutations_stay_in_bounds_and_survive_narrowing) {
    char *pages = mmap(NULL, 3 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert_eq(mprotect(pages + PAGE, PAGE, PROT_READ | PROT_WRITE), 0);
    uint64_t random = seed_random();
    int described = 0;
    int differences = 0;
    for (int round = 0; round < 200000; round++) {
        image *bytes = (image *)(round % 2 ? pages + PAGE : pages + 2 * PAGE - sizeof *bytes);
        *bytes = example();
        for (uint32_t left = 1 + random_below(&random, 6); left > 0; left--)
            ((uint8_t *)bytes)[random_below(&random, sizeof *bytes)] =
                (uint8_t)next_random(&random);
        sb_unwind_tables tables = tables_of(bytes);
        if (round % 16 == 0) tables.native += random_below(&random, 200) - (uintptr_t)100;
        sb_unwind_tables narrow = tables;
        sb_exidx_narrow(&narrow);
        differences += narrow.start < tables.start || narrow.end > tables.end;
        for (size_t i = 0; i < FUNCTIONS; i++) {
            sb_cfi_row whole;
            sb_cfi_row row;
            const bool found = row_of(&tables, i, &whole);
            described += found;
            differences += found != row_of(&narrow, i, &row) ||
                           (found && (row.frame_offset != whole.frame_offset ||
                                      memcmp(row.operand, whole.operand, sizeof row.operand) != 0));
        }
    }
    cr_expect_eq(differences, 0);
    cr_expect(described > 200000, "only %d rows were read", described);
}
