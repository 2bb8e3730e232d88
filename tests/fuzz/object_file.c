#include "fuzz.h"
#include "symbol/demangle.h"
#include "symbol/elf/elf_symbols.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    sb_elf elf;
    if (!sb_elf_open_memory(&elf, data, size)) return 0;
    sb_query queries[24] = {{0}};
    for (size_t i = 0; i < SB_COUNT_OF(queries); i++) queries[i].address = 0x1000 + 20 * i;
    sb_profile dictionary;
    sb_profile_init(&dictionary);
    sb_batch batch = {queries, SB_COUNT_OF(queries), &dictionary};
    sb_elf_name_stubs(&elf, &batch);
    sb_elf_name_functions(&elf, SHT_SYMTAB, true, &batch);
    sb_elf_name_functions(&elf, SHT_DYNSYM, false, &batch);
    sb_elf_has_build_id(&elf, &(sb_image){.build_id_size = 20});
    sb_elf_section_named(&elf, ".gnu_debuglink");
    for (size_t i = 0; i < batch.count; i++) {
        char name[32];
        sb_demangle(sb_profile_string(&dictionary, queries[i].symbol), name, sizeof name);
    }
    sb_profile_free(&dictionary);
    sb_elf_close(&elf);
    return 0;
}
