#include "base/text.h"
#include "os/linux/proc_text.h"
#include "symbol/demangle.h"

#include <criterion/criterion.h>
#include <time.h>

#define BAD "\xEF\xBF\xBD"
#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

Test(text, utf8_is_cleaned_and_cut_between_characters) {
    static const char *const cases[][2] = {
        {"a\xC3\xA9\xF0\x9F\x94\xA5", "a\xC3\xA9\xF0\x9F\x94\xA5"},
        {"\xC0\x80", BAD BAD},
        {"\xED\xA0\x80", BAD BAD BAD},
        {"\xE2\x82", BAD BAD},
        {"123456789\xE2\x82\xAC", "123456789"},
    };
    for (size_t i = 0; i < SB_COUNT_OF(cases); i++) {
        char out[12];
        sb_utf8_clean(sb_slice_of(cases[i][0]), out, sizeof out);
        cr_expect_str_eq(out, cases[i][1]);
    }
}

Test(text, timestamps_agree_with_the_c_library) {
    for (time_t second = 0; second < 5000000000; second += 7654321) {
        char ours[SB_TIMESTAMP_SIZE];
        char expected[SB_TIMESTAMP_SIZE];
        sb_format_timestamp(second * SB_SECOND + 1234000, ours);
        strftime(expected, sizeof expected, "%Y%m%dT%H%M%S.001234Z", gmtime(&second));
        cr_assert_str_eq(ours, expected);
    }
}

Test(text, demangling) {
    static const char *const cases[][2] = {
        {"_ZN4shop4CartIlEltERKS1_", "shop::Cart<long>::operator<"},
        {"_ZN4shop3payEi.constprop.0.cold", "shop::pay"},
        {"_Znwm@plt", "operator new@plt"},
        {"_ZN4shop3pay17h0123456789abcdefE.llvm.123", "shop::pay"},
        {"_RNvCs1234_4shop3pay", "shop::pay"},
        {"parse.part.3", "parse"},
        {"main.partition", "main.partition"},
        {"_Zbroken", "_Zbroken"},
    };
    for (size_t i = 0; i < SB_COUNT_OF(cases); i++) {
        char out[64];
        sb_demangle(cases[i][0], out, sizeof out);
        cr_expect_str_eq(out, cases[i][1]);
    }
}

Test(proc_text, container_ids) {
    static const char *const cgroups[] = {
        "1:cpu:/\n0::/docker/" ID "\n",
        "0::/kubepods.slice/kubepods-pod1234_abcd.slice/cri-containerd-" ID ".scope\n"};
    char id[SB_CONTAINER_ID_SIZE];
    for (size_t i = 0; i < SB_COUNT_OF(cgroups); i++) {
        cr_assert(sb_parse_cgroup_container(sb_slice_of(cgroups[i]), id));
        cr_expect_str_eq(id, ID);
    }
    cr_expect_not(sb_parse_cgroup_container(sb_slice_of("0::/user.slice/" ID "0\n"), id));
    cr_assert(
        sb_parse_mountinfo_container(sb_slice_of("1 0 0:1 / / rw\n2 1 8:1 /docker/containers/" ID
                                                 "/hostname /etc/hostname rw\n"),
                                     id));
    cr_expect_str_eq(id, ID);
    cr_expect_not(sb_parse_mountinfo_container(
        sb_slice_of("2 1 8:1 /sandboxes/" ID "/hostname /etc/hostname rw\n"), id));
}

Test(proc_text, awkward_names) {
    char path[SB_PATH_MAX];
    const sb_slice maps =
        sb_slice_of("1000-2000 r-xp 0 00:00 0\n2000-3000 r-xp 0 08:01 7  /a b/c (deleted)\n");
    cr_expect_not(sb_parse_maps_path(maps, 0x1FFF, path));
    cr_assert(sb_parse_maps_path(maps, 0x2000, path));
    cr_expect_str_eq(path, "/a b/c");
    cr_expect_eq(sb_parse_stat_state(sb_slice_of("7 (a) Z (b) S 1")), 'S');
    cr_expect(sb_parse_status_seccomp(sb_slice_of("Name:\tx\nSeccomp:\t2\n")));
    cr_expect_not(sb_parse_status_seccomp(sb_slice_of("Seccomp:\t0\nSeccomp_filters:\t1\n")));
}
