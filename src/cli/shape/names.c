#include "cli/shape/names.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

#define NAME_SIZE (8 * SB_KIB)
#define HEX "0123456789abcdef"

/* The name may be a part of one in the stacks, which adding to them can move. */
static sb_stacks_frame named(sb_stacks *stacks, sb_stacks_frame frame, const char *name) {
    char copy[NAME_SIZE];
    frame.name =
        sb_intern_add(&stacks->strings, copy, sb_utf8_clean(sb_slice_of(name), copy, sizeof copy));
    return frame;
}

sb_stacks_frame sb_name_with_line(sb_stacks *stacks, sb_stacks_frame frame) {
    if (frame.line == 0) return frame;
    char name[NAME_SIZE];
    sb_format(name, sizeof name, "%.7000s %s:%" PRIu32, sb_stacks_string(stacks, frame.name),
              sb_base_name(sb_stacks_string(stacks, frame.file)), frame.line);
    return named(stacks, frame, name);
}

/* A marker such as [unsampled] has no module, and stays itself. */
sb_stacks_frame sb_name_of_module(sb_stacks *stacks, sb_stacks_frame frame) {
    const bool has_module = sb_stacks_string(stacks, frame.module)[0];
    if (!has_module && sb_stacks_string(stacks, frame.name)[0] != '[')
        frame = named(stacks, frame, "[no module]");
    return (sb_stacks_frame){has_module ? frame.module : frame.name, frame.module, frame.module, 0,
                             frame.flags & SB_PLUMBING};
}

sb_stacks_frame sb_name_of_file(sb_stacks *stacks, sb_stacks_frame frame) {
    if (!sb_stacks_string(stacks, frame.file)[0]) return sb_name_of_module(stacks, frame);
    return (sb_stacks_frame){frame.file, frame.module, frame.file, 0, frame.flags & SB_PLUMBING};
}

static size_t length_of_clone_suffix(const char *text) {
    static const char words[] =
        "llvm constprop isra part cold lto_priv localalias specialized __uniq __part";
    const size_t word = text[0] == '.' ? strcspn(text + 1, ". ]") : 0;
    if (word == 0 || !sb_slice_is_among((sb_slice){text + 1, word}, words)) return 0;
    size_t length = 1 + word;
    while (text[length] == '.' && sb_is_digit(text[length + 1]))
        length += 1 + strspn(text + length + 1, HEX "ABCDEF");
    return text[length] == '\0' || text[length] == '.' ? length : 0;
}

/* Of what begins here and differs between builds, or 0. */
static size_t length_of_noise(const char *text) {
    if (strncmp(text, " [clone .", strlen(" [clone .")) == 0 && strchr(text, ']'))
        return strcspn(text, "]") + 1;
    if (strncmp(text, " (.", strlen(" (.")) == 0 && strchr(text, ')'))
        return strcspn(text, ")") + 1;
    /* Rust's two kinds of hash: of a function, and of a crate. */
    if (strncmp(text, "::h", 3) == 0 && strspn(text + 3, HEX) == 16 && !sb_is_alnum(text[19]))
        return 19;
    const size_t digits = text[0] == '[' ? strspn(text + 1, HEX) : 0;
    if (digits >= 12 && text[1 + digits] == ']') return digits + 2;
    return length_of_clone_suffix(text);
}

sb_stacks_frame sb_name_in_any_build(sb_stacks *stacks, sb_stacks_frame frame) {
    const char *from = sb_stacks_string(stacks, frame.name);
    const char *offset = strstr(from, "+0x");
    char name[NAME_SIZE];
    if (offset && !offset[3 + strspn(offset + 3, HEX)]) {
        sb_format(name, sizeof name, "%.*s+?", (int)SB_MIN((size_t)(offset - from), NAME_SIZE / 2),
                  from);
        return named(stacks, frame, name);
    }
    if (strlen(from) >= sizeof name) return frame;
    size_t length = 0;
    while (*from) {
        const size_t noise = length > 0 ? length_of_noise(from) : 0;
        if (noise == 0) name[length++] = *from;
        from += SB_MAX(noise, 1);
    }
    name[length] = '\0';
    return named(stacks, frame, name);
}
