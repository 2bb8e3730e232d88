#include "os/elf/notes.h"

#include "os/elf/types.h"
#include "os/images.h"

#include <string.h>

const uint8_t *sb_elf_find_build_id(const uint8_t *notes, size_t size, size_t alignment,
                                    size_t *id_size) {
    alignment = alignment == 8 ? 8 : 4;
    Elf32_Nhdr note; /* the same in both classes */
    for (size_t at = 0; at + sizeof note <= size;) {
        memcpy(&note, notes + at, sizeof note);
        if (note.n_namesz > size || note.n_descsz > size) break;
        const size_t name = at + sizeof note;
        const size_t body = sb_align_up(name + note.n_namesz, alignment);
        if (body + note.n_descsz > size) break;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU" &&
            memcmp(notes + name, "GNU", sizeof "GNU") == 0 && note.n_descsz >= sizeof(uint32_t)) {
            *id_size = SB_MIN(note.n_descsz, SB_BUILD_ID_MAX);
            return notes + body;
        }
        at = sb_align_up(body + note.n_descsz, alignment);
    }
    return NULL;
}
