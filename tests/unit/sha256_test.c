#include "base/sha256.h"
#include "base/text.h"

#include <criterion/criterion.h>
#include <string.h>

Test(sha256, on_each_side_of_the_padding) {
    static const struct {
        size_t count; /* of the letter a */
        const char *digest;
    } cases[] = {{0, "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"},
                 {55, "9f4390f8d30c2dd92ec9f095b65e2b9ae9b0a925a5258e241c9f1e910f734318"},
                 {56, "b35439a4ac6f0948b6d6f9e3c6af0f5f590ce20f1bde7090ef7970686ec6738a"},
                 {64, "ffe054fe7ae0cb6dc65c3af9b61d5209f439851db43d0ba5997337df154668eb"},
                 {1000, "41edece42d63e8d9bf515a9ba6932e1c20cbc9f5a5d134645adb5db1b9737ea3"}};
    uint8_t letters[1000];
    memset(letters, 'a', sizeof letters);
    for (size_t i = 0; i < SB_COUNT_OF(cases); i++) {
        uint8_t digest[SB_SHA256_SIZE];
        char text[2 * SB_SHA256_SIZE + 1];
        sb_sha256(letters, cases[i].count, digest);
        sb_hex_encode(digest, sizeof digest, text);
        cr_expect_str_eq(text, cases[i].digest);
    }
}
