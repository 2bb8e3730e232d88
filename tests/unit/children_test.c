#include "children/endings.h"
#include "children/mailbox.h"
#include "children/reader.h"
#include "children/writer.h"
#include "code/jit/jit.h"
#include "code/modules.h"
#include "os/memory.h"

#include <criterion/criterion.h>
#include <string.h>

#define MS SB_MILLISECOND

static sb_mailbox *box;
static sb_buffer taken;

static void set_up(void) {
    cr_assert(sb_modules_init());
    box = sb_pages_alloc(sb_mailbox_size());
}

static void tear_down(void) {
    sb_pages_free(box, sb_mailbox_size());
    sb_buffer_free(&taken);
}

TestSuite(mailbox, .init = set_up, .fini = tear_down);

static sb_draft write_word(uint64_t word) {
    sb_draft draft = sb_draft_begin(box);
    uint64_t *room = sb_draft_extend(&draft, sizeof word);
    if (room) *room = word;
    return draft;
}

static void expect_words(const uint64_t *words, size_t count) {
    cr_assert(sb_mailbox_empty(box, &taken));
    cr_assert_eq(taken.size, count * sizeof *words);
    cr_expect(count == 0 || memcmp(taken.data, words, taken.size) == 0);
}

Test(mailbox, gives_each_letter_once_whenever_it_is_emptied) {
    sb_draft draft = write_word(1);
    expect_words(NULL, 0);
    cr_expect(sb_draft_post(&draft));
    draft = write_word(2);
    expect_words((uint64_t[]){1}, 1);
    cr_expect(sb_draft_post(&draft));
    draft = write_word(3);
    cr_expect(sb_draft_post(&draft));
    expect_words((uint64_t[]){2, 3}, 2);
    expect_words(NULL, 0);
}

Test(mailbox, leaves_a_letter_to_the_child_once_it_is_closed) {
    sb_draft draft = write_word(1);
    cr_expect(sb_draft_post(&draft));
    draft = write_word(2);
    sb_mailbox_close(box);
    expect_words((uint64_t[]){1}, 1);
    cr_expect(sb_mailbox_is_closed(box));
    cr_expect_not(sb_draft_post(&draft));
    draft = write_word(3);
    cr_expect_not(sb_draft_post(&draft));
    expect_words(NULL, 0);
}

Test(mailbox, gives_back_only_a_letter_that_the_parent_has_not_taken) {
    const sb_draft draft = write_word(1);
    cr_expect(sb_draft_post(&draft));
    expect_words((uint64_t[]){1}, 1);
    cr_expect_not(sb_draft_withdraw(&draft));
    cr_expect(sb_draft_post(&draft));
    cr_expect(sb_draft_withdraw(&draft));
    cr_expect(sb_mailbox_is_closed(box));
    expect_words(NULL, 0);
}

Test(mailbox, takes_nothing_of_a_letter_that_does_not_fit) {
    sb_draft draft = write_word(1);
    cr_expect_null(sb_draft_extend(&draft, sb_mailbox_size() - 8));
    cr_expect_not(sb_draft_post(&draft));
    expect_words(NULL, 0);
}

static void ignore(void *context, const sb_child_report *report) {
    (void)context, (void)report;
}

static void keep_frames(void *out, sb_child_sample *sample) {
    memcpy(out, sample->frames, sample->depth * sizeof(sb_frame));
}

Test(mailbox, names_generated_code_as_the_child_did) {
    static const char name[SB_THREAD_NAME_SIZE] = "child";
    const sb_frame sent[] = {sb_frame_make(0x1001, 0), sb_frame_make(0x2001, 0),
                             sb_frame_make(0x1001, 77)};
    cr_assert(
        sb_jit_add(&(sb_jit_range){0x1000, 16, 1, SB_JIT_NAME, .name = sb_slice_of("childs")}));
    sb_letter letter = sb_letter_begin(box, name);
    sb_letter_add(&letter, &(sb_child_sample){.frames = sent, .depth = 3, .values = {{1}}}, NULL);
    cr_assert(sb_letter_post(&letter));
    cr_assert(sb_jit_add(
        &(sb_jit_range){0x1000, 0x2000, 2, SB_JIT_NAME, .name = sb_slice_of("parents")}));

    sb_frame got[3] = {0};
    cr_assert(sb_mailbox_empty(box, &taken));
    cr_assert(sb_letters_read(&taken, &(sb_letter_visitor){ignore, keep_frames, got}));
    sb_jit_place place;
    cr_assert(sb_jit_describe(got[0], &place));
    cr_expect_str_eq(place.name, "childs");
    cr_expect_not(sb_jit_describe(got[1], &place));
    cr_expect_not(sb_jit_describe(got[2], &place));
}

static void hear_exits(sb_endings *endings, int count, int64_t each) {
    while (count-- > 0)
        sb_endings_hear(endings, &(sb_child_report){.lifelong_cpu = each, .fate = SB_CHILD_EXITS});
}

Test(endings, are_what_the_kernel_has_beyond_the_reports) {
    sb_endings endings = {0};
    hear_exits(&endings, 100, 3 * MS);
    cr_expect_eq(sb_endings_settle(&endings, 350 * MS), 50 * MS);
    hear_exits(&endings, 1, 900 * MS);
    cr_expect_eq(sb_endings_settle(&endings, 350 * MS), 0);
    cr_expect(sb_endings_are_open(&endings));
    cr_expect_eq(sb_endings_settle(&endings, 1260 * MS), 10 * MS);
    cr_expect_not(sb_endings_are_open(&endings));
}

Test(endings, leave_out_the_time_of_other_children) {
    sb_endings endings = {0};
    hear_exits(&endings, 100, 3 * MS);
    cr_expect_eq(sb_endings_settle(&endings, 5000 * MS), 0);
    hear_exits(&endings, 100, 3 * MS);
    sb_endings_hear(&endings, &(sb_child_report){.fate = SB_CHILD_EXECS});
    cr_expect_eq(sb_endings_settle(&endings, 5350 * MS), 0);
    hear_exits(&endings, 100, 3 * MS);
    cr_expect_eq(sb_endings_settle(&endings, 5700 * MS), 50 * MS);
}

Test(endings, forget_children_that_are_never_waited_for) {
    sb_endings endings = {0};
    hear_exits(&endings, 1000, 3 * MS);
    cr_expect_eq(sb_endings_settle(&endings, 0), 0);
    cr_expect_eq(sb_endings_settle(&endings, 0), 0);
    cr_expect_not(sb_endings_are_open(&endings));
    hear_exits(&endings, 100, 3 * MS);
    cr_expect_eq(sb_endings_settle(&endings, 350 * MS), 30 * MS);
}
