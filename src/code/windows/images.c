/* PE images. Nothing here takes a reference to a module that may be unloaded: giving the last one
 * back would run its DllMain on our thread. */
#include "os/images.h"

#include "code/windows/imports.h"
#include "object/pe/pe_file.h"
#include "os/memory.h"
#include "os/windows/ntdll.h"

#include <string.h>

#define MAX_PERMANENT 1024

static HMODULE permanent[MAX_PERMANENT];
static size_t permanent_count;
static uintptr_t roots[SB_ROOTS_MAX];
static const char *program_path = "";

typedef struct import {
    uint32_t unused[3], name, slots;
} import;

static bool read_import(const sb_pe *pe, uint64_t index, import *out) {
    const uint64_t address = pe->tables[SB_PE_IMPORTS].address + index * sizeof *out;
    return sb_pe_read(pe, address, out, sizeof *out) && out->name != 0;
}

/* Pinning changes nothing for the right module, and makes it safe to have found a namesake. */
static void add_permanent(DWORD flags, const char *name) {
    HMODULE module = NULL;
    if (!GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_PIN | flags, name, &module)) return;
    for (size_t i = 0; i < permanent_count; i++)
        if (permanent[i] == module) return;
    if (permanent_count < MAX_PERMANENT) permanent[permanent_count++] = module;
}

/* The program, ourselves, and all that either imports. */
static void find_permanent(void) {
    permanent[permanent_count++] = GetModuleHandleW(NULL);
    add_permanent(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, (const char *)permanent);
    add_permanent(0, "ntdll.dll");
    add_permanent(0, "kernel32.dll");
    for (size_t i = 0; i < permanent_count; i++) {
        sb_pe pe;
import entry;
        char name[MAX_PATH];
        if (!sb_pe_open_loaded(&pe, (uintptr_t)permanent[i])) continue;
        for (uint64_t index = 0; read_import(&pe, index, &entry); index++)
            if (sb_pe_read_text(&pe, entry.name, name, sizeof name)) add_permanent(0, name);
    }
}

void sb_win32_visit_imports(void (*visit)(uintptr_t *slot)) {
    for (size_t i = 0; i < permanent_count; i++) {
        sb_pe pe;
import entry;
        if (!sb_pe_open_loaded(&pe, (uintptr_t)permanent[i])) continue;
        for (uint64_t index = 0; read_import(&pe, index, &entry); index++) {
            const sb_pe_section *section = sb_pe_section_at(&pe, entry.slots);
            if (!section || !sb_memory_is_readable(pe.base + entry.slots)) continue;
            uintptr_t *slot = (uintptr_t *)(pe.base + entry.slots);
            const uintptr_t end = pe.base + section->address + section->size;
            for (; (uintptr_t)(slot + 1) <= end && *slot; slot++) visit(slot);
        }
    }
}

static void add_segments(const sb_pe *pe, sb_image *image) {
    for (size_t i = 0; i < pe->header.section_count; i++) {
        const sb_pe_section *section = &pe->sections[i];
        if (!sb_pe_is_code(section) || sb_pe_section_at(pe, section->address) != section) continue;
        const uintptr_t start = pe->base + section->address;
        if (image->segment_count < SB_SEGMENTS_MAX)
            image->segments[image->segment_count++] = (sb_segment){start, 0, section->file_offset};
        image->end = image->segments[image->segment_count - 1].end = start + section->size;
    }
    image->start = image->segments[0].start;
}

static void add_identity(const sb_pe *pe, sb_image *image) {
    const sb_pe_identity identity = sb_pe_identify(pe);
    memcpy(image->build_id, identity.id, identity.id_size);
    image->build_id_size = identity.id_size;
    image->witnesses[0] = (sb_witness){
        pe->base + pe->header_offset + offsetof(sb_pe_header, timestamp), pe->header.timestamp};
    /* Files that were linked within one second differ in this, or in their checksums. */
    const uint32_t checksum = pe->header_offset + (uint32_t)sizeof pe->header + 64;
    sb_witness *second = &image->witnesses[1];
    second->address = pe->base + (identity.guid_address ? identity.guid_address : checksum);
    sb_memory_copy(&second->value, second->address, sizeof second->value);
}

/* The function table is copied unless the image is there to stay. */
static void visit_image(HMODULE module, bool stays, sb_image_visitor *visit, void *context) {
    sb_pe pe;
    char path[SB_PATH_MAX];
    if (!sb_pe_open_loaded(&pe, (uintptr_t)module) ||
        !sb_win32_module_path(module, path, sizeof path))
        return;
    sb_image image = {.path = stays ? _strdup(path) : path,
                      .bias = pe.base,
                      .tables.base = pe.base,
                      .is_program = module == permanent[0],
                      .leave_file_closed = true};
    add_segments(&pe, &image);
    add_identity(&pe, &image);
    memcpy(image.tables.roots, roots, sizeof roots);

    const sb_pe_table functions = pe.tables[SB_PE_FUNCTIONS];
    const sb_pe_section *section = sb_pe_section_at(&pe, functions.address);
    const bool is_sound =
        section && functions.size <= section->address + section->size - functions.address;
    void *copy = is_sound && !stays ? sb_pages_alloc(functions.size) : NULL;
    if (stays ? is_sound : copy && sb_pe_read(&pe, functions.address, copy, functions.size)) {
        image.tables.start = image.tables.native = pe.base + functions.address;
        image.tables.native_size = functions.size;
        image.tables.end = image.tables.start + functions.size;
        image.tables.shift = copy ? (uintptr_t)copy - image.tables.start : 0;
    }
    if (!image.path) image.path = "";
    if (stays && image.is_program) program_path = image.path;
    if (image.segment_count > 0) visit(context, &image);
    sb_pages_free(copy, functions.size);
} /* NOLINT(clang-analyzer-unix.Malloc): a permanent module keeps its path */

static void find_roots(void) {
    roots[0] = sb_win32_function("ntdll.dll", "RtlUserThreadStart");
    roots[1] = sb_win32_function("ntdll.dll", "RtlUserFiberStart");
    roots[2] = sb_win32_function("ntdll.dll", "LdrInitializeThunk");
#ifndef _WIN64
    /* Its caller is not exported, and no table tells where that lies. */
    roots[3] = sb_win32_function("kernel32.dll", "BaseThreadInitThunk");
#endif
}

void sb_images_visit_permanent(sb_image_visitor *visit, void *context) {
    if (permanent_count == 0) {
        find_permanent();
        find_roots();
        sb_ntdll_watch_loader();
    }
    for (size_t i = 0; i < permanent_count; i++) visit_image(permanent[i], true, visit, context);
}

typedef struct filter {
    uintptr_t address;
    sb_image_visitor *visit;
    void *context;
} filter;

static void visit_if_code(void *context, const sb_image *image) {
    const filter *wanted = context;
    if (wanted->address >= image->start && wanted->address < image->end)
        wanted->visit(wanted->context, image);
}

void sb_images_visit_at(uintptr_t address, sb_image_visitor *visit, void *context) {
    MEMORY_BASIC_INFORMATION region;
    if (VirtualQuery((const void *)address, &region, sizeof region) && region.Type == MEM_IMAGE)
        visit_image(region.AllocationBase, false, visit_if_code,
                    &(filter){address, visit, context});
}

const char *sb_images_program_link(void) {
    return program_path;
}

/* The loader records full paths. */
bool sb_images_mapped_path(const sb_segment *segment, char out[SB_PATH_MAX]) {
    (void)segment;
    out[0] = '\0';
    return false;
}

bool sb_images_can_load(void) {
    return true;
}
