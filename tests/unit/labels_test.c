#include "sample/labels.h"

#include <criterion/criterion.h>
#include <string.h>

static const char *value_of(const char *key) {
    static char value[SB_LABEL_VALUE_BYTES + 1];
    sb_label_text labels[SB_LABELS_PER_SET];
    value[0] = '\0';
    for (size_t i = sb_labels_read(stackbeat_labels_current(), labels); i-- > 0;)
        if (sb_slice_is(labels[i].key, key)) sb_utf8_clean(labels[i].value, value, sizeof value);
    return value;
}

Test(labels, a_set_does_not_depend_on_how_it_was_made) {
    stackbeat_label_set("a", "1");
    stackbeat_label_set("b", "2");
    const stackbeat_labels both = stackbeat_labels_attach(STACKBEAT_NO_LABELS);
    stackbeat_label_set("b", "other");
    stackbeat_label_set("a", "1");
    stackbeat_label_set("b", "2");
    cr_expect_eq(stackbeat_labels_current(), both);
    stackbeat_label_set("a", NULL);
    stackbeat_label_set("b", "");
    cr_expect_eq(stackbeat_labels_current(), STACKBEAT_NO_LABELS);
    cr_expect_eq(stackbeat_counter(STACKBEAT_LABELS_FOLDED), 0);
}

Test(labels, bad_input_is_counted) {
    char text[1000] = "";
    stackbeat_label_set(NULL, "value");
    stackbeat_labels_attach(123456);
    cr_expect_eq(stackbeat_labels_current(), STACKBEAT_NO_LABELS);
    memset(text, 'x', sizeof text - 1);
    stackbeat_label_set("long", text);
    cr_expect_eq(strlen(value_of("long")), SB_LABEL_VALUE_BYTES);
    for (int i = 1; i <= SB_LABELS_PER_SET; i++) {
        sb_format(text, sizeof text, "key%d", i);
        stackbeat_label_set(text, "value");
    }
    cr_expect_str_eq(value_of("key7"), "value");
    cr_expect_str_eq(value_of("key8"), "");
    cr_expect_eq(stackbeat_counter(STACKBEAT_LABELS_FOLDED), 4);
}

Test(labels, a_value_is_never_wrong_when_storage_runs_out) {
    unsigned wrong = 0;
    for (int i = 0; i < 900 * 900; i++) {
        char first[8];
        char second[8];
        sb_format(first, sizeof first, "%d", i / 900);
        sb_format(second, sizeof second, "%d", i % 900);
        stackbeat_label_set("first", first);
        stackbeat_label_set("second", second);
        const char *got = value_of("second");
        wrong += got[0] && strcmp(got, second) != 0 && strcmp(got, SB_LABEL_OVERFLOW) != 0;
    }
    cr_expect_eq(wrong, 0);
    cr_expect_gt(stackbeat_counter(STACKBEAT_LABELS_FOLDED), 0);
}
