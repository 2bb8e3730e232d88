/* loader.h: safe access to the dynamic loader's list, on the systems that use ELF. */
#pragma once

#include "base/text.h"
#include "os/elf/types.h"

/* dl_iterate_phdr, kept apart from forks; does nothing in a child that inherited the
 * loader's lock in a held state, nor on our own threads if the loader has no lock. */
typedef int sb_loader_callback(struct dl_phdr_info *info, size_t size, void *context);
void sb_loader_iterate(sb_loader_callback *callback, void *context);
/* Whether the callback was given this member. Android 10 passes only the first four. */
#define SB_LOADER_TELLS(size, member) ((size) > offsetof(struct dl_phdr_info, member))
/* sb_loader_iterate, with the images of other namespaces too. */
void sb_loader_iterate_all(sb_loader_callback *callback, void *context);

/* `index` is the image's place in the list. */
bool sb_loader_is_program(const struct dl_phdr_info *info, size_t index);
const ElfW(Phdr) * sb_loader_segment_holding(const struct dl_phdr_info *info, uintptr_t address);

/* Entries of an image's dynamic section: a plain number, or a table's address. 0 if absent. */
uintptr_t sb_loader_dynamic_value(const struct dl_phdr_info *info, int64_t tag);
uintptr_t sb_loader_dynamic_table(const struct dl_phdr_info *info, int64_t tag);
sb_slice sb_loader_dynamic_strings(const struct dl_phdr_info *info);

/* Each system defines these three. */

/* The header of the image that the kernel maps into every process, or 0. */
uintptr_t sb_loader_kernel_image(void);
/* In a forked child: whether a thread of the parent was loading or unloading. False if unknown. */
bool sb_loader_is_busy(void);
/* Within dl_iterate_phdr: the images that it leaves out. True if the callback has ended the visit.
 */
bool sb_loader_visit_other_namespaces(sb_loader_callback *callback, void *context);
