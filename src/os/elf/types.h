/* types.h: ELF's types and constants, with those that some systems' headers lack. */
#pragma once

#include <stdint.h>

#ifdef __QNX__
#include <sys/elf.h>
#include <sys/link.h>
#else
#include <elf.h>
#include <link.h>
#endif

#if !defined(ElfW) && UINTPTR_MAX > UINT32_MAX
#define ElfW(type) Elf64_##type
#elif !defined(ElfW)
#define ElfW(type) Elf32_##type
#endif

#ifndef NT_GNU_BUILD_ID
#define NT_GNU_BUILD_ID 3
#endif
#ifndef STT_GNU_IFUNC
#define STT_GNU_IFUNC 10
#endif
#ifndef PT_GNU_EH_FRAME
#define PT_GNU_EH_FRAME 0x6474E550
#endif
#ifndef PT_SUNW_UNWIND
#define PT_SUNW_UNWIND 0x6464E550 /* the same, as Solaris's linker marks it */
#endif
#ifndef SHF_COMPRESSED
#define SHF_COMPRESSED 0x800
#define ELFCOMPRESS_ZLIB 1
typedef struct {
    uint32_t ch_type, ch_size, ch_addralign;
} Elf32_Chdr;
typedef struct {
    uint32_t ch_type, ch_reserved;
    uint64_t ch_size, ch_addralign;
} Elf64_Chdr;
#endif
